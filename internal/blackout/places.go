package blackout

import (
	"slices"
	"strings"
)

// This file finds a secret by where it stands, whatever it looks like: after NAME=, after a header's
// name, or in a URL. Each such place has an equals sign or a colon, from which the name is read
// backwards and the value forwards.

const (
	// maxName is how far back a name, or a URL's user, is read.
	maxName = 96
	// maxPlaced is the longest value that is hidden for its place.
	maxPlaced = 4096
)

var (
	// passwordEndings end a name whose value is a secret however short it is.
	passwordEndings = []string{
		"PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "TOKEN", "APIKEY", "_PASS", "MYSQL_PWD",
		"API_KEY", "ACCESS_KEY", "SECRET_KEY", "PRIVATE_KEY",
	}
	switches = []string{"true", "false", "null", "none", "nil"}
	schemes  = []string{"bearer", "basic", "token", "bot", "apikey"}

	// bareValue holds the bytes of a value without quotes. None of them can begin a command.
	bareValue = allBut(" \t\r\n;&|<>()$`'\"\\[]{}")
	// quotedValue also has what quotes keep from a shell, but still nothing that could begin a command.
	quotedValue = allBut("\t\r\n;&|<>()`'\"\\")
	urlUserInfo = allBut(" \t\r\n;&|<>()$`'\"\\[]{}/?#")
	headerGap   = classOf(" \"'")
)

func allBut(chars string) *class {
	c := classOf(chars)
	for i := range c {
		c[i] = !c[i] && i >= ' '
	}
	return c
}

// placedValue reads the text that follows an equals sign or a colon.
type placedValue struct {
	text string
	// ranOut is set once a step has looked at the end of the text, so that more text could change the result.
	ranOut bool
}

// run gives the end of the run of bytes that starts at i.
func (p *placedValue) run(c *class, i int) int {
	end := i + c.run(p.text[i:], maxPlaced)
	p.ranOut = p.ranOut || end == len(p.text)
	return end
}

// at gives the byte at i, or zero at the end.
func (p *placedValue) at(i int) byte {
	if i < len(p.text) {
		return p.text[i]
	}
	p.ranOut = true
	return 0
}

// find gives the place of the secret in the text, or an empty span. The sign stands between before and the text.
func (p *placedValue) find(before string, sign byte) span {
	if sign == '=' {
		return p.assigned(lastRun(before, dotted))
	}
	if user := lastRun(before, urlUser); strings.HasSuffix(before[:len(before)-len(user)], "://") {
		return p.urlPassword()
	}
	return p.header(lastRun(strings.TrimRight(before, `"'`), urlSafe))
}

var urlUser = classOf(upper + lower + digits + "_-.%+~@")

// lastRun is the end of s that is made of the class.
func lastRun(s string, c *class) string {
	i := len(s)
	for i > 0 && c[s[i-1]] {
		i--
	}
	return s[i:]
}

func namesPassword(name string) bool {
	name = strings.ReplaceAll(strings.ToUpper(name), "-", "_")
	return slices.ContainsFunc(passwordEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// assigned finds the value of PGPASSWORD=x, --password=x or ?token=x.
func (p *placedValue) assigned(name string) span {
	isVariable := !strings.ContainsAny(name, lower)
	certain := namesPassword(name)
	likely := isVariable && SecretName(name)
	if !certain && !likely {
		return span{}
	}
	found := p.word(isVariable || name[0] == '-')
	value := p.text[found.start:found.end]
	if !couldBeSecret(value) || (!certain && !secretValue(name, value)) {
		return span{}
	}
	return found
}

// word finds a value with or without quotes. It finds none in what looks like source code: a call,
// a sum of strings, or, unless the name is a shell's, an argument such as password=given).
func (p *placedValue) word(inShell bool) span {
	quote := p.at(0)
	if quote == '"' || quote == '\'' {
		end := p.run(quotedValue, 1)
		value := p.text[1:end]
		closes := p.at(end) == quote && !alphanumeric[p.at(end+1)]
		expands := quote == '"' && strings.Contains(value, "$")
		if closes && !expands && !strings.ContainsRune(" +,.", rune(p.at(1))) {
			return span{1, end, placed}
		}
		return span{}
	}
	end := p.run(bareValue, 0)
	next := p.at(end)
	isCall := next == '(' || next == '['
	isArgument := next == ')' || strings.HasSuffix(p.text[:end], ",")
	if isCall || (isArgument && !inShell) {
		return span{}
	}
	return span{0, end, placed}
}

// couldBeSecret leaves out switches, placeholders and paths, which a reader needs and which give nothing away.
func couldBeSecret(value string) bool {
	if value == "" || strings.ContainsAny(value[:1], "=[{!*") {
		return false
	}
	return !slices.Contains(switches, strings.ToLower(value)) && !isPath(value) && !strings.Contains(value, "../")
}

// urlPassword finds the x of postgres://u:x@h.
func (p *placedValue) urlPassword() span {
	userInfo := p.text[:p.run(urlUserInfo, 0)]
	return span{0, max(0, strings.LastIndexByte(userInfo, '@')), placed}
}

// header finds the x of "Authorization: Bearer x" and of "X-Api-Key: x".
func (p *placedValue) header(name string) span {
	hasScheme := strings.HasSuffix(strings.ToLower(name), "authorization")
	isKeyHeader := strings.Contains(name, "-") && namesPassword(name)
	if !hasScheme && !isKeyHeader {
		return span{}
	}
	start := p.run(headerGap, 0)
	end := p.run(bareValue, start)
	if hasScheme {
		if !slices.Contains(schemes, strings.ToLower(p.text[start:end])) || p.at(end) != ' ' {
			return span{}
		}
		start = end + 1
		end = p.run(bareValue, start)
	}
	value := p.text[start:end]
	// YAML has keys such as id-token too, but their values are short words.
	if !couldBeSecret(value) || p.at(end) == '(' || (!hasScheme && !secretValue(name, value)) {
		return span{}
	}
	return span{start, end, inHeader}
}

// hiddenInCommand reports whether a value that was found by its place can be hidden without hiding
// anything that the line does.
func hiddenInCommand(line string, sp span, quotes *quoting, used map[string]bool) bool {
	inText := quotes.textAt(sp.start)
	if sp.kind == inHeader {
		return inText // else the value is a word of its own, which could be a program
	}
	// The quote before the value may really close another string, and then the value is several words.
	opensQuote := quotes.open == line[sp.start-1] || quotes.open == '<'
	if !opensQuote && strings.Contains(line[sp.start:sp.end], " ") {
		return false
	}
	before := strings.TrimRight(line[max(0, sp.start-maxName):sp.start], `="'`)
	return !used[lastRun(before, dotted)]
}

var variableUse = pattern(`\$\{?(\w+)`)

// usedVariables lists the variables that a line uses other than to pass on a secret. Their values
// could be programs or their arguments.
func usedVariables(line string) map[string]bool {
	used := map[string]bool{}
	for _, match := range variableUse().FindAllStringSubmatchIndex(line, -1) {
		if !passesSecret().MatchString(line[max(0, match[0]-maxName):match[0]]) {
			used[line[match[2]:match[3]]] = true
		}
	}
	return used
}

var (
	passesSecret = pattern(`(?i)(authorization: \w+ |-(key|token): |://[\w.-]*:|[-?&](password|token|key|secret)=["']?)$`)
	// namesCode matches where any assigned value could become a command.
	namesCode = pattern(`\balias\b|\$\{!|\bprintenv\b|\b(declare|local|typeset) +-\w*n`)
)
