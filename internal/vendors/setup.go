package vendors

import "github.com/supermux-go/supermux/internal/slash"

// Customizer is an adapter that knows how its agent is set up by a user or a repository.
type Customizer interface {
	// Commands returns where the slash commands are that the agent will not expand in this launch.
	// The repository's are among them only if it is trusted.
	Commands(Launch) []slash.Source
	// LeftOut returns the paths of the repository's settings, skills and servers that this launch does not load.
	LeftOut(Launch) []string
	// LoadsSkills reports whether the launch gives the agent the skills in its config.
	// If not, the hub lists them for the model.
	LoadsSkills() bool
}
