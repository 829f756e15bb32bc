package decide

import (
	"fmt"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/permission"
)

// quotedCallWidth is how much of a call a remark about it repeats.
const quotedCallWidth = 500

// takesMessage reports whether the message of a refusal would reach the model with it.
func (d *Decider) takesMessage(a *projection.Ask) bool {
	if a.Source != projection.Agent {
		return true
	}
	if driver, ok := d.Process.Driver.(adapters.Explainer); ok {
		return driver.Explains(a.Ask)
	}
	p := d.Policy()
	_, about, _ := p.Agent(p.Options.Agent) // one that has left the config is taken to have no way
	return about.Capabilities.RefusalMessage
}

// refusalRemark carries a refusal's message to the agent with its next prompt.
func refusalRemark(call permission.Call, message string) string {
	return fmt.Sprintf("Earlier the user refused this call: %s\nThey said: %s", display.Cut(display.Call(call), quotedCallWidth), message)
}

// grantBehind returns the remembered answer that a verdict rests on, if it names one.
func (d *Decider) grantBehind(v gate.Verdict) []api.AuditGrant {
	if v.By != permission.ByGrant {
		return nil
	}
	all, _ := d.Grants.List()
	for _, g := range slices.Backward(all) {
		if g.Decision == v.Decision && v.Names(g.Rule) && d.Policy().Covers(g) {
			return projection.AuditGrants(g)
		}
	}
	return nil
}
