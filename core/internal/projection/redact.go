package projection

import (
	"slices"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// RedactCall blacks out a call's secrets, and leaves the original as it is.
func (p *Projection) RedactCall(c permission.Call) permission.Call {
	f := p.filter
	// Only a command keeps what looks like a secret where that would run.
	if c.Command != "" || c.Category == permission.Execute {
		c.Title = f.Command(c.Title)
	} else {
		c.Title = f.String(c.Title)
	}
	c.Command, c.Tool, c.Diff = f.Command(c.Command), f.String(c.Tool), f.String(c.Diff)
	c.Dir, c.Host, c.Plan = f.String(c.Dir), f.String(c.Host), f.String(c.Plan)
	c.Paths = p.redactAll(c.Paths)
	if len(c.Input) > 0 {
		c.Input = f.JSON(c.Input)
	}
	return c
}

func (p *Projection) redactAll(texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = p.filter.String(text)
	}
	return texts
}

func (p *Projection) redactAnswer(a permission.Answer) permission.Answer {
	a.Message = p.filter.String(a.Message)
	if a.Answers != nil {
		replies := make(map[string]permission.Values, len(a.Answers))
		for id, values := range a.Answers {
			replies[id] = p.redactAll(values)
		}
		a.Answers = replies
	}
	return a
}

// redact blacks out the bodies that arrive whole and hold no call.
func (p *Projection) redact(body event.Body) event.Body {
	f := p.filter
	switch b := body.(type) {
	case event.FileDiff:
		b.Path, b.Diff = f.String(b.Path), f.String(b.Diff)
		return b
	case event.Plan:
		b.Steps = append([]event.PlanStep{}, b.Steps...)
		for i := range b.Steps {
			b.Steps[i].Text = f.String(b.Steps[i].Text)
		}
		return b
	case event.Subagent:
		b.Title = f.String(b.Title)
		return b
	case event.Warning:
		b.Message = f.String(b.Message)
		return b
	case event.Error:
		b.Message = f.String(b.Message)
		return b
	case event.UserQuestion:
		b.Questions = slices.Clone(b.Questions)
		for i, q := range b.Questions {
			q.Prompt, q.Options = f.String(q.Prompt), append([]event.QuestionOption{}, q.Options...)
			for j, o := range q.Options {
				q.Options[j] = event.QuestionOption{ID: f.String(o.ID), Label: f.String(o.Label), Description: f.String(o.Description)}
			}
			b.Questions[i] = q
		}
		return b
	}
	return body
}
