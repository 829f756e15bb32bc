package acp

import (
	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// matchLevel returns the call that must go before a prompt, if any, to put the agent in its
// [vendor.readOnlyMode] or to take it out again. The hub changes levels without telling the driver.
func (dr driver) matchLevel(p adapters.Prompt) []adapters.Frame {
	d, spec := dr.d, p.Settings.Spec
	mode := d.Controls.Mode
	wanted := d.vendor.readOnlyMode
	if wanted == "" {
		return nil
	}
	if spec.Level != permission.ReadOnly {
		if mode.Current != d.vendor.readOnlyMode {
			return nil
		}
		wanted, _ = d.vendor.modeID(d.config, spec.NativeMode) // Plan or Change has checked the mode.
	}
	if wanted == mode.Current {
		return nil
	}
	params := settingParams{SessionID: d.Session, ModeID: wanted}
	return []adapters.Frame{{Line: rpc.Request("mode-"+p.ID, methodSetMode, params)}}
}

// modeRefused stops a turn for which the agent would not go into its read-only mode.
func (d *decoder) modeRefused(call sentCall, refusal failure) {
	if call.Mode == "" || call.Mode != d.vendor.readOnlyMode || !d.turn.open() {
		return
	}
	d.turn.unsafe = true
	d.turn.failure = &event.Error{
		Code: string(api.ErrAgentFailed),
		Message: d.vendor.title + " was stopped, as it refused the mode that keeps it from editing: " +
			clip(refusal.Message),
	}
	d.reply(rpc.Notification(methodCancel, sessionParams{d.Session}))
}
