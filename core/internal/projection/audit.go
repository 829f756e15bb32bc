package projection

import (
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// auditItems bounds each list in an audit entry, which has to fit in one message on the bus.
const auditItems = 32

// AuditGrants names grants as the audit does.
func AuditGrants(grants ...permission.Grant) (named []api.AuditGrant) {
	for _, g := range grants[:min(len(grants), auditItems)] {
		named = append(named, api.AuditGrant{ID: g.ID, Rule: display.Cut(g.Rule, auditNameWidth), By: g.By})
	}
	return named
}

// auditReplies pairs each question with its answer, which names an option by its label.
func auditReplies(questions []event.Question, answer permission.Answer, filter *blackout.Filter) (replies []api.AuditReply) {
	brief := func(text string) string { return display.Cut(filter.String(text), auditNameWidth) }
	for _, q := range questions[:min(len(questions), auditItems)] {
		reply := api.AuditReply{Prompt: brief(q.Prompt)}
		values := answer.Answers[q.ID]
		for _, value := range values[:min(len(values), auditItems)] {
			if i := slices.IndexFunc(q.Options, func(o event.QuestionOption) bool { return o.ID == value }); i >= 0 {
				value = q.Options[i].Label
			}
			reply.Values = append(reply.Values, brief(value))
		}
		replies = append(replies, reply)
	}
	return replies
}
