package acp

import (
	"github.com/supermux-go/supermux/internal/slash"
	"github.com/supermux-go/supermux/internal/vendors"
)

var (
	_ vendors.RuleReader = (*vendor)(nil)
	_ vendors.FileKeeper = (*vendor)(nil)
)

// ownership is what is known of a vendor's own rules and files. The functions are optional.
type ownership struct {
	servers func(vendors.Launch) ([]vendors.Server, error)
	rules   func(vendors.Launch) []vendors.Rule
	files   vendors.Files
	working func(vendors.Launch) []vendors.WorkingFiles
	needs   func(vendors.Launch) vendors.Needs
	// commands, leftOut and loadsSkills are those of a [vendors.Customizer].
	commands    func(vendors.Launch) []slash.Source
	leftOut     func(vendors.Launch) []string
	loadsSkills bool
}

func (v *vendor) OwnRules(l vendors.Launch) []vendors.Rule {
	if v.own.rules == nil {
		return nil
	}
	return v.own.rules(l)
}

func (v *vendor) Files() vendors.Files { return v.own.files }

func (v *vendor) WorkingFiles(l vendors.Launch) []vendors.WorkingFiles {
	if v.own.working == nil {
		return nil
	}
	return v.own.working(l)
}
