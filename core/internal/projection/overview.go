package projection

import (
	"cmp"
	"time"

	"github.com/supermux-go/supermux/internal/display"
)

// Overview is what a list of sessions tells of a conversation. Its JSON is a stored format.
type Overview struct {
	// Title comes from the first prompt, and is blacked out.
	Title string `json:"title,omitempty"`
	// UpdatedAt is when a turn last began or ended.
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// Model is the one that last answered.
	Model string `json:"model,omitempty"`
}

// note takes in the start or the end of a turn.
func (o *Overview) note(t *Turn, now time.Time) {
	if o.Title == "" {
		o.Title = display.Title(t.Prompt)
	}
	o.UpdatedAt, o.Model = now.UTC(), cmp.Or(t.Model, o.Model)
}
