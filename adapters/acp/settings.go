package acp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
)

type settingParams struct {
	SessionID string `json:"sessionId"`
	ModeID    string `json:"modeId,omitempty"`
	ModelID   string `json:"modelId,omitempty"`
	ConfigID  string `json:"configId,omitempty"`
	Value     string `json:"value,omitempty"`
}

// change tells the agent what differs. An empty setting stands for the one that
// the session began with. The model goes first, as the efforts depend on it.
func (t *task) change(from, to adapters.Settings) error {
	if from.Model != to.Model {
		model := cmp.Or(to.Model, t.controls.Model.First)
		if err := t.set("model", t.controls.Model, model, methodSetModel, settingParams{ModelID: model}); err != nil {
			return err
		}
	}
	// A new model may have reset the effort that was chosen.
	effortLost := from.Model != to.Model && to.Effort != ""
	if from.Effort != to.Effort || effortLost {
		effort := cmp.Or(to.Effort, t.controls.Effort.First)
		if err := t.set("effort", t.controls.Effort, effort, "", settingParams{}); err != nil {
			return err
		}
	}
	if from.Spec.NativeMode != to.Spec.NativeMode {
		return t.setMode(to.Spec.NativeMode)
	}
	return nil
}

func (t *task) setMode(native string) error {
	id, err := t.vendor.modeID(t.config, native)
	mode := t.controls.Mode
	id = cmp.Or(id, mode.First)
	if err != nil || id == mode.Current {
		return err
	}
	if len(mode.Values) > 0 && !slices.Contains(mode.Values, id) {
		return api.Errorf(api.ErrInvalidInput, "%s has no mode %q%s", t.vendor.title, id, mode.offers())
	}
	return t.set("mode", mode, id, methodSetMode, settingParams{ModeID: id})
}

// set uses the setting's config option, or else its own method if it has one.
func (t *task) set(name string, c control, value, method string, params settingParams) error {
	unsupported := api.Errorf(api.ErrUnsupportedOperation, "%s offers no choice of %s here; leave it unset", t.vendor.title, name)
	switch {
	case value == "":
		return nil
	case c.Option != "":
		method, params = methodSetOption, settingParams{ConfigID: c.Option, Value: value}
	case method == "":
		return unsupported
	}
	params.SessionID = t.session
	r, err := call[sessionResult](t, method, params)
	e, refused := errors.AsType[*rpc.Error](err)
	unlisted := len(c.Values) > 0 && !slices.Contains(c.Values, value)
	switch {
	case !refused:
	case e.Code == rpc.CodeMethodNotFound:
		return unsupported
	case e.Code == rpc.CodeInvalidParams, unlisted:
		return api.Errorf(api.ErrInvalidInput, "%s refused the %s %q (%s)%s", t.vendor.title, name, value, clip(e.Message), c.offers())
	}
	t.controls.learn(r)
	return err
}

func (c control) offers() string {
	if len(c.Values) == 0 {
		return ""
	}
	return clip(fmt.Sprintf("; it offers %q", c.Values))
}
