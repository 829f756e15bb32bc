package shell

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The commands here are data: none is run. Package gate tests what they are judged to be.
var env = Env{Dir: "/w", Home: "/h"}

func TestArguments(t *testing.T) {
	for line, want := range map[string]string{
		`a 'b c' "d\"\e" f\ g`:              `a|b c|d"\e|f g`,
		`a $'\x41\101\u00e9\n\q' $'b\0c'`:   "a|AAé\n\\q|b",
		`a ~ ~/x '~' b~ k=~/y "$HOME" $PWD`: "a|/h|/h/x|~|b~|k=/h/y|/h|/w",
		`a {b,c}{1..2} {x} '{y,z}' {c..a}`:  "a|b1|b2|c1|c2|{x}|{y,z}|c|b|a",
		`a x$Y/z "$(b)"`:                    "a|x?/z|?",
	} {
		commands := Parse(line, env).Commands
		var texts []string
		for _, arg := range commands[len(commands)-1].Args {
			texts = append(texts, strings.ReplaceAll(arg.Text, Unknown, "?"))
		}
		if got := strings.Join(texts, "|"); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestRoles(t *testing.T) {
	var got []string
	for _, c := range Parse("bash -c 'cd a && timeout 5 sudo make'", env).Commands {
		got = append(got, c.Args[0].Text+[...]string{Listed: " listed", Free: " free", Hidden: " hidden"}[c.Role])
	}
	if want := []string{"bash free", "cd free", "timeout free", "sudo listed", "make hidden"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCarriageReturnsHideNothing(t *testing.T) {
	for _, line := range []string{"a \r# b; c", "a \\\r\nc", "cat <<E\nE\r\ncat <<F\nE\nc\nF"} {
		s := Parse(line, env)
		if !slices.ContainsFunc(s.Commands, func(c Command) bool { return c.Args[0].Text == "c" }) {
			t.Errorf("%q was read as %v", line, s.Commands)
		}
	}
}

func TestAPlainLineIsReadAsTheParserReadsIt(t *testing.T) {
	words := strings.Fields(`make rm -rf git push -f cd .. /x a=b a+=b a,b %1 @x : . - + sh -c eval HOME CDPATH
		if then elif else fi for in do done while until case esac select function time coproc let declare typeset local export readonly nameref`)
	plain := 0
	for _, first := range words {
		for _, second := range words {
			for _, line := range []string{first, first + " " + second, " " + first + "  " + second + " x "} {
				if plainCommand(line) == nil {
					continue
				}
				plain++
				// A final newline sends the line to the parser.
				if got, want := fmt.Sprintf("%+v", *Parse(line, env)), fmt.Sprintf("%+v", *Parse(line+"\n", env)); got != want {
					t.Fatalf("%q: got %s, want %s", line, got, want)
				}
			}
		}
	}
	if plain < 1000 {
		t.Errorf("only %d lines were plain", plain)
	}
}

func FuzzParse(f *testing.F) {
	for _, line := range []string{"a | b && c", "find . -exec rm -r {} +", "sh -c 'cd x; rm {a,b}*'", "for i in a; do git $i; done", "cat <<E\n$(a)\nE"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		s := Parse(line, env)
		for _, c := range s.Commands {
			if len(c.Args) == 0 || c.Owner < 0 || c.Owner >= len(s.Commands) {
				t.Fatalf("bad command %+v", c)
			}
		}
		for _, u := range s.Uses {
			if u.Owner < Redirection || u.Owner >= len(s.Commands) {
				t.Fatalf("bad use %+v", u)
			}
		}
		Inner(line)
	})
}

func FuzzQuote(f *testing.F) {
	for _, text := range []string{"", "a b", "it's", "*", "~", "$x", "\n", "{a,b}", "a=~"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := []Word{{Text: "a"}, {Text: text}}
		if got, err := Words(Quote(want)); want[1].Known() && len(text) < 1000 && (err != nil || !slices.Equal(got, want)) {
			t.Errorf("%s was read as %v, %v", Quote(want), got, err)
		}
	})
}
