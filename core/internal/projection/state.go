package projection

import (
	"cmp"
	"encoding/json"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func (p *Projection) setState(state event.State) {
	if p.State != state {
		p.State = state
		p.out.emit(event.SessionState{State: state}, "")
	}
}

// deriveState sets the state of a session whose agent is ready.
func (p *Projection) deriveState() {
	switch {
	case !p.Ready:
	case p.Pending() > 0:
		p.setState(event.Waiting)
	case p.Turn != nil:
		p.setState(event.Running)
	default:
		p.setState(event.Idle)
	}
}

func (p *Projection) change(c Changed) {
	if c.Key != "" {
		p.Changes = keepLatest(p.Changes, ChangeKey{c.Key, c.Applied}, keptChanges)
	}
	p.Stale = p.Stale || c.Relaunch
	p.Model, p.Effort = cmp.Or(c.Model, p.Model), cmp.Or(c.Effort, p.Effort)
	if c.Spec.IsZero() {
		return
	}
	p.Spec = c.Spec
	if c.Applied == permission.Now {
		p.InForce = c.Spec
		p.Revision++
	}
	spec, _ := json.Marshal(c.Spec) // it holds only strings
	update := p.out.emit(event.PermissionsUpdate{Spec: c.Spec, Applied: c.Applied, By: c.By}, "")
	update.Audit = &api.AuditEntry{What: "permissions " + string(spec), By: c.By}
}

func (p *Projection) agentChangedSpec(reported permission.Spec) {
	// Before it is ready the agent may still be on its way to the mode asked for,
	// and a stale one is about to be replaced.
	if !p.Ready || p.Stale || reported.Kind != p.Spec.Kind || reported.Kind == permission.FamilyPortable {
		return
	}
	spec := reported.WithDefaults()
	if spec.Kind == permission.FamilyACP {
		spec = p.Spec // the policy is the hub's, and never the agent's to change
		spec.NativeMode = reported.NativeMode
	}
	if !SameSpec(spec, p.InForce) {
		p.change(Changed{Spec: spec, Applied: permission.Now, By: permission.ByAgent})
	}
}

// SameSpec reports whether two specs say the same.
func SameSpec(a, b permission.Spec) bool {
	x, _ := json.Marshal(a) // they hold only strings
	y, _ := json.Marshal(b)
	return string(x) == string(y)
}
