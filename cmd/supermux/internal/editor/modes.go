package editor

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/permission"
)

// nativeMode stands for the agent's own permission system.
const nativeMode = "native"

var levelModes = []mode{
	{string(permission.ReadOnly), "Read only", "Reads the workspace; edits and commands are refused"},
	{string(permission.Ask), "Ask", "Asks about everything but reading the workspace"},
	{string(permission.Allowlist), "Allowlist", "Asks about whatever no allow rule covers"},
	{string(permission.AcceptEdits), "Accept edits", "Edits the workspace freely; the rest goes by the rules"},
	{string(permission.Smart), "Smart", "Edits the workspace freely; the judge decides on commands"},
	{string(permission.Auto), "Auto", "Asks only about protected calls and edits outside the workspace"},
	{string(permission.Bypass), "Bypass", "Asks only about instruction files"},
}

func modeOf(spec permission.Spec) string {
	if spec.Kind == permission.FamilyPortable {
		return string(spec.Level)
	}
	return nativeMode
}

// modes is nil for an agent that cannot ask, and so has no levels.
func (s *session) modes() *modeState {
	if !s.server.Agent.Capabilities.Asks {
		return nil
	}
	own := mode{nativeMode, "Agent's own", "Leaves the agent its own permission system"}
	if modeOf(s.spec) == nativeMode {
		own.Description += " (" + view.Spec(s.spec) + ")"
	}
	return &modeState{Current: modeOf(s.spec), Available: append([]mode{own}, levelModes...)}
}

func (s *server) setMode(c call) error {
	session, err := s.find(c.SessionID)
	if err != nil {
		return err
	}
	spec, err := session.specOf(c.ModeID)
	if err != nil {
		return err
	}
	_, err = session.SetPermissions(c.ctx, spec)
	if err == nil {
		reply(c, empty{})
	}
	return err
}

// specOf keeps what the session's first spec said beside its level.
func (s *session) specOf(id string) (permission.Spec, error) {
	switch level := permission.Level(id); {
	case id == modeOf(s.spec):
		return s.spec, nil
	case id == nativeMode:
		return permission.Spec{Kind: s.server.Agent.Family}, nil
	case !slices.Contains(permission.Levels(), level):
		ids := []string{nativeMode}
		for _, m := range levelModes {
			ids = append(ids, m.ID)
		}
		return s.spec, invalid("there is no mode %.80q; the modes are %s", id, strings.Join(ids, ", "))
	case s.spec.Kind == permission.FamilyPortable:
		return permission.Portable{Level: level, ReadableRoots: s.spec.ReadableRoots}.Spec(), nil
	default:
		return permission.Portable{Level: level}.Spec(), nil
	}
}
