package policy

import (
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

func TestACheckThatMayMatchADenyRuleIsRefused(t *testing.T) {
	rules := permission.Rules{Deny: []string{"terraform apply", "Read(./.env)"}, Ask: []string{"make"}}
	session := api.NewSession{Dir: "/workspace/app", Rules: rules}
	p := (&Settings{}).For(session, session.Dir, "/state", nil)
	for check, runs := range map[string]bool{
		"terraform apply": false, "terraform $STEP": false,
		"terraform validate": true, "make test": true, `test -z "$(gofmt -l .)"`: true, "go test $(go list ./...)": true,
		"git clean -fd && ./ci.sh": true,
	} {
		if err := p.AuthorizeChecks(wire.Caller{Local: true}, []string{check}); (err == nil) != runs {
			t.Errorf("%s: got %v", check, err)
		}
	}
}
