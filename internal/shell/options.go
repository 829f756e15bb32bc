package shell

import "strings"

type option struct {
	// name has its dashes: "-r", "--force".
	name     string
	value    Word
	hasValue bool
}

// parsed is a command's arguments, sorted into options and operands.
type parsed struct {
	options  []option
	operands []Word
	// dashes is the number of operands before "--", or -1 without one.
	dashes int
}

var shortNames = func() (names [256]string) {
	for c := range names {
		names[c] = string([]byte{'-', byte(c)})
	}
	return names
}()

// getopt reads arguments the GNU way: clusters, abbreviated long options, and
// options after operands unless inOrder. valued lists the options that take a value.
func getopt(args []Word, valued string, inOrder bool) parsed {
	p := parsed{dashes: -1}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		isOption := len(arg.Text) > 1 && arg.Text[0] == '-'
		switch {
		case arg.Text == "--":
			p.dashes = len(p.operands)
			p.operands = append(p.operands, args[i+1:]...)
			return p
		case !isOption && inOrder:
			p.operands = args[i:]
			return p
		case !isOption:
			p.operands = append(p.operands, arg)
		case p.add(arg, valued) && i+1 < len(args):
			i++
			last := &p.options[len(p.options)-1]
			last.value, last.hasValue = args[i], true
		}
	}
	return p
}

// add takes in one word of options, and reports whether the next word is a value.
func (p *parsed) add(arg Word, valued string) bool {
	if arg.Text[1] == '-' {
		name, value, found := strings.Cut(arg.Text, "=")
		p.options = append(p.options, option{name, Word{Text: value}, found})
		return !found && matches(valued, name)
	}
	var seen [256]bool
	for i := 1; i < len(arg.Text); i++ {
		if seen[arg.Text[i]] {
			continue
		}
		seen[arg.Text[i]] = true
		o := option{name: shortNames[arg.Text[i]]}
		if in(valued, o.name) {
			o.value, o.hasValue = Word{Text: arg.Text[i+1:]}, i+1 < len(arg.Text)
			p.options = append(p.options, o)
			return !o.hasValue
		}
		p.options = append(p.options, o)
	}
	return false
}

// matches reports whether name is in list, or abbreviates a long option in it.
func matches(list, name string) bool {
	if len(name) <= 2 {
		return in(list, name)
	}
	return strings.HasPrefix(list, name) || strings.Contains(list, " "+name)
}

// has reports whether one of the listed options was given.
func (p parsed) has(list string) bool {
	for _, o := range p.options {
		if matches(list, o.name) {
			return true
		}
	}
	return false
}

func (p parsed) values(list string) (values []Word) {
	for _, o := range p.options {
		if o.hasValue && matches(list, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

// only reports whether every option is a count such as -20, or is in one of
// the lists. In a list, +abc stands for -a -b -c.
func (p parsed) only(lists ...string) bool {
next:
	for _, o := range p.options {
		short := len(o.name) == 2
		for _, list := range lists {
			letters, _, _ := strings.Cut(list, " ")
			amongLetters := short && strings.HasPrefix(letters, "+") && strings.Contains(letters[1:], o.name[1:])
			if amongLetters || in(list, o.name) {
				continue next
			}
		}
		if !short || o.name[1] < '0' || o.name[1] > '9' {
			return false
		}
	}
	return true
}
