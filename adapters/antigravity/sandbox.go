package antigravity

import "github.com/supermux-go/supermux/internal/vendors"

var _ vendors.Confinable = adapter{}

// Needs follows Antigravity's documentation, and has not been run.
func (adapter) Needs(l vendors.Launch) vendors.Needs {
	n := vendors.Needs{
		Folders: []vendors.OwnFolder{{
			Path: l.Home(".gemini"), Kept: []string{"antigravity-cli/conversations", "antigravity-cli/brain"},
			Logins: []string{"oauth_creds.json"}, Settings: []string{"antigravity-cli/settings.json", "GEMINI.md"},
		}},
		Endpoints: []string{"https://cloudcode-pa.googleapis.com", "https://oauth2.googleapis.com"},
		Keychain:  true,
	}
	n.RouteBy(l, "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", []string{"/v1beta/models"}, "GEMINI_API_KEY")
	return n
}
