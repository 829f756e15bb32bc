package gate

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// OwnRules are the compiled rules of an agent's own settings. They only ever
// tighten: one that allows is no more than an exception to another of them. Nil is empty.
type OwnRules struct{ rules []ownRule }

type ownRule struct {
	vendors.Rule
	// wide reads the rule as one that restricts, and narrow as an exception to another.
	wide, narrow *index
	command      *regexp.Regexp
}

// CompileOwn indexes an agent's rules. Each warning names one that restricts and cannot be honoured.
func CompileOwn(rules []vendors.Rule) (own *OwnRules, warnings []string) {
	own = &OwnRules{}
	for _, rule := range rules {
		mayBeException := rule.Priority > 0
		if !rule.Restricts() && !mayBeException {
			continue
		}
		compiled := compileOwnRule(rule)
		if warning := compiled.Warning(); warning != "" {
			warnings = append(warnings, warning)
		}
		own.rules = append(own.rules, compiled)
	}
	return own, warnings
}

func (o *OwnRules) denies() bool {
	return o != nil && slices.ContainsFunc(o.rules, func(r ownRule) bool { return r.Decision == permission.Deny })
}

func compileOwnRule(rule vendors.Rule) ownRule {
	r := ownRule{Rule: rule, wide: &index{restricts: true}, narrow: &index{}}
	var disk disk
	if r.Base != "" {
		r.Base = disk.resolve(r.Base, true)
	}
	var failure error
	for _, text := range rule.Rules {
		failure = cmp.Or(failure, r.wide.addRule(text, "deny"))
		_ = r.narrow.add(text) // an exception that cannot be read makes none
	}
	if rule.Command != "" {
		// The expression says all that the rules do, so it is enough that it compiles.
		r.command, failure = regexp.Compile(rule.Command)
	}
	if failure != nil {
		r.Problem = failure.Error()
	}
	return r
}

// ownHits yields the matches of the agent's own rules that deny, or of those that ask.
func (c *check) ownHits(decision permission.Decision) iter.Seq2[*ownRule, hit] {
	return func(yield func(*ownRule, hit) bool) {
		if c.Own == nil {
			return
		}
		for i := range c.Own.rules {
			r := &c.Own.rules[i]
			if r.Decision != decision {
				continue
			}
			from := c.from(r.Base)
			for _, h := range slices.AppendSeq(c.commandHits(r.command), from.hits(r.wide)) {
				h.rule = r.Name()
				if !from.excepted(r, h.need) && !yield(r, h) {
					return
				}
			}
		}
	}
}

// asksForAgent reports whether a call that the gate only vetoes matches an ask rule that the launch took from the agent.
func (c *check) asksForAgent() bool {
	for rule := range c.ownHits(vendors.Ask) {
		if !rule.Kept {
			return true
		}
	}
	return false
}

// from returns the same check, with relative globs starting at base.
func (c *check) from(base string) *check {
	if base == "" || base == c.f.workspace {
		return c
	}
	moved, facts := *c, *c.f
	facts.workspace, moved.f = base, &facts
	return &moved
}

// commandHits matches each command of the line, and then the line as a whole.
func (c *check) commandHits(expression *regexp.Regexp) (hits []hit) {
	if expression == nil || c.f.category != permission.Execute {
		return nil
	}
	for i := range c.f.script.Commands {
		command := &c.f.script.Commands[i]
		if expression.MatchString(joinWords(command.Args, " ", "")) {
			hits = append(hits, hit{need: need{kind: needCommand, command: command.Owner}, certain: true})
		}
	}
	switch {
	case hits != nil:
	case expression.MatchString(strings.TrimSpace(c.f.call.Command)):
		hits = append(hits, hit{need: need{kind: needTool}, certain: true})
	case c.f.unknown:
		hits = append(hits, hit{need: need{kind: needTool}})
	}
	return hits
}

// excepted reports whether looser rules that outrank r cover the part of the call that r matches.
func (c *check) excepted(r *ownRule, n need) bool {
	if c.f.unknown {
		return false
	}
	covered := func(n need) bool {
		return slices.ContainsFunc(c.Own.rules, func(other ownRule) bool { return other.outranks(r) && c.coveredBy(&other, n) })
	}
	if n.kind != needTool {
		return covered(n)
	}
	// The rule is for the whole call, so each part needs an exception. In a line, the agents look only at the commands.
	parts := slices.DeleteFunc(c.parts(nil), func(part need) bool {
		return c.f.category == permission.Execute && part.kind != needCommand
	})
	if len(parts) == 0 {
		return covered(n)
	}
	return !slices.ContainsFunc(parts, func(part need) bool { return !covered(part) })
}

// outranks reports whether r makes an exception to other. A repository cannot make one to the user's rule.
func (r *ownRule) outranks(other *ownRule) bool {
	looser := r.Decision != permission.Deny && r.Decision != other.Decision
	sameAuthor := r.Repository == other.Repository && r.From == other.From
	return looser && sameAuthor && r.Priority > other.Priority
}

func (c *check) coveredBy(exception *ownRule, n need) bool {
	x := exception.narrow
	if x.all[c.f.allRule()] != "" || c.allows(x, n) != "" {
		return true
	}
	if exception.command == nil || n.kind != needCommand {
		return false
	}
	return exception.command.MatchString(joinWords(c.f.script.Commands[n.command].Args, " ", ""))
}
