package editor

import (
	"strings"

	"github.com/supermux-go/supermux/api"
)

// ownLogin is the one way to sign in: supermux holds no credentials, so the user does it in the agent's own CLI.
const ownLogin = "agent-login"

func (s *server) authMethods() []authMethod {
	if s.Agent.SignIn == "" {
		return []authMethod{}
	}
	return []authMethod{{ID: ownLogin, Name: "Sign in to " + s.Agent.Name, Description: "In a terminal, " + s.Agent.SignIn}}
}

// authenticate only lets the editor try again. If the user is still signed out, its next call says so.
func (s *server) authenticate(c call) error {
	var request struct {
		MethodID string `json:"methodId"`
	}
	if err := c.params(&request); err != nil {
		return err
	}
	if request.MethodID != ownLogin || s.Agent.SignIn == "" {
		return invalid("there is no way to sign in called %.80q; initialize lists them", request.MethodID)
	}
	reply(c, empty{})
	return nil
}

// isSignedOut goes by the words that the adapters use for it.
func isSignedOut(failure *api.Error) bool {
	return strings.Contains(failure.Message, " is not signed in")
}
