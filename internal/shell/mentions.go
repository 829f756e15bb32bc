package shell

import "strings"

// proseOptions take text for people to read, whatever it looks like.
const proseOptions = "-m --message --title --body --description --comment --grep"

// outputOptions name where a program puts its result, whichever program it is.
const outputOptions = "--output --output-file --output-dir --out --outfile --out-file --outdir --outDir --out-dir --target-dir " +
	"--junitxml -out -keyout -coverprofile"

// outputFile returns the file that args[i] names for output, if it is such an option.
func outputFile(args []Word, i int) (file Word, ok bool) {
	name, value, joined := strings.Cut(args[i].Text, "=")
	if !strings.HasPrefix(name, "-") {
		return Word{}, false
	}
	if name != "-o" && !in(outputOptions, name) {
		return Word{}, false
	}
	file.Text = value
	if !joined && i+1 < len(args) {
		file = args[i+1]
	}
	// The same options also choose a format: --output json, -o jsonpath={.a}, -o Key=/value.
	return file, strings.ContainsAny(file.Text, "/.") && !strings.ContainsAny(file.Text, "={:,") && !strings.HasPrefix(file.Text, "-")
}

// mentions notes whatever may be a path among the arguments of an unknown program.
func (w *walker) mentions(c *invocation, args []Word) {
	for i, arg := range args {
		text := arg.Text
		isProse := i > 0 && in(proseOptions, args[i-1].Text)
		if isProse || len(text) > 4096 || strings.Contains(text, "\n") {
			continue
		}
		if file, ok := outputFile(args, i); ok {
			w.use(c, file, Write, false)
		}
		if !strings.HasPrefix(text, "-") && !strings.Contains(text, "://") {
			w.use(c, arg, Mention, false)
		}
		if name, _, _ := strings.Cut(text, "="); in(proseOptions, name) || strings.Contains(text, " ") {
			continue
		}
		if _, file, ok := strings.Cut(text, "file://"); ok {
			w.use(c, Word{Text: file}, Mention, false)
		} else if len(text) > 3 && text[0] == '-' && leadsOut(text[2:]) {
			w.use(c, Word{Text: text[2:]}, Mention, false)
		} else if strings.ContainsAny(text, "=@:,") && !strings.Contains(text, "://") {
			w.mentionPieces(c, text)
		}
	}
}

// mentionPieces finds the paths in --key=FILE, @FILE and HOST_PATH:GUEST_PATH.
func (w *walker) mentionPieces(c *invocation, text string) {
	for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("=@:,", r) }) {
		if strings.HasPrefix(piece, "~/") {
			piece = w.home() + piece[1:]
		}
		if strings.ContainsAny(piece, "/.") && w.spend(1) {
			// As --dir=../x is another way to write --dir ../x, it names its path as surely.
			_, value, _ := strings.Cut(text, "=")
			w.use(c, Word{Text: piece}, pick(leadsOut(piece) && (value == piece || strings.HasPrefix(value, "~/")), Mention, Hint), false)
		}
	}
}

// leadsOut reports whether text starts as a path does that leaves the current folder.
func leadsOut(text string) bool {
	return strings.HasPrefix(text, "/") || strings.HasPrefix(text, "../")
}
