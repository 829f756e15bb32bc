package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/permission"
)

// askApproval asks for a call that the hook may have shown already. Where it
// wants nothing more it must be described as it was then, or it is asked twice.
func (d *decoder) askApproval(t ticket, described permission.Call) {
	d.openCall(t.ThreadID, described).asked = true
	d.ask(adapters.Ask{Call: described}, t)
}

type commandRequest struct {
	ItemID     string  `json:"itemId"`
	ApprovalID string  `json:"approvalId"`
	Kind       string  `json:"kind"`
	Command    *string `json:"command"`
	Cwd        string  `json:"cwd"`
	Reason     string  `json:"reason"`
	Network    *struct {
		Host string `json:"host"`
	} `json:"networkApprovalContext"`
	Additional *json.RawMessage `json:"additionalPermissions"`
}

func (d *decoder) commandApproval(t ticket, r commandRequest) {
	if r.Network != nil {
		d.askApproval(t, permission.Call{
			CallID: cmp.Or(r.ApprovalID, r.ItemID), Tool: "network", Category: permission.Fetch,
			Title: "Connect to " + r.Network.Host, Host: strings.ToLower(r.Network.Host),
		})
		return
	}
	described := commandCall(cmp.Or(r.ApprovalID, r.ItemID), r.Cwd, "")
	if r.Command != nil {
		described = commandCall(described.CallID, r.Cwd, unwrapShell(*r.Command))
	}
	described.Incomplete, described.Unsandboxed = r.Command == nil, d.leavesSandbox(t.ThreadID, r)
	if r.Kind == "writeStdin" {
		described.Tool = "write_stdin"
	}
	d.askApproval(t, described)
}

// leavesSandbox reports whether accepting lets the command out. In doubt it does.
func (d *decoder) leavesSandbox(threadID string, r commandRequest) bool {
	p := d.policyOf(threadID)
	switch {
	case p.Sandbox == fullAccess:
		return false
	case p.Approval == untrusted, r.Additional != nil, r.ApprovalID != "":
		return true
	case r.Reason != "" && !strings.Contains(r.Reason, "` requires approval"):
		// It is not one of the user's prompt rules, so it may be a retry outside.
		return true
	}
	return d.intentOf(threadID, r.ItemID) != stays
}

type patchRequest struct {
	ItemID    string `json:"itemId"`
	GrantRoot string `json:"grantRoot"`
}

// patchApproval takes the files from the item, since the request names none.
func (d *decoder) patchApproval(t ticket, r patchRequest) {
	described := changesCall(r.ItemID, nil)
	c := d.calls[r.ItemID]
	if c != nil && c.item != nil {
		described = changesCall(r.ItemID, c.item.Changes)
	}
	if r.GrantRoot != "" {
		described.Paths = append(described.Paths, r.GrantRoot)
	}
	if c != nil && !described.Incomplete && c.call.Category == described.Category && covers(c.call.Paths, described.Paths) {
		described = c.call
	}
	d.askApproval(t, described)
}

func covers(sorted, paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		_, found := slices.BinarySearch(sorted, path)
		return !found
	})
}

// mcpApproval finds the call by its arguments, since the request has no id for it.
func (d *decoder) mcpApproval(t ticket, server, tool string, arguments json.RawMessage) {
	described, _ := itemCall(item{Type: "mcpToolCall", ID: d.newID("mcp-"), Server: server, Tool: tool, Arguments: arguments})
	for _, c := range d.callsOf(t.ThreadID) {
		if c.asked || c.item == nil || c.item.Server != server || c.item.Tool != tool || !sameJSON(c.item.Arguments, arguments) {
			continue
		}
		described.CallID = c.call.CallID
		if sameJSON(c.call.Input, arguments) {
			described = c.call
		}
		break
	}
	d.askApproval(t, described)
}

// grant widens the sandbox for the rest of a turn.
type grant struct {
	Files   *fileGrant    `json:"fileSystem,omitempty"`
	Network *networkGrant `json:"network,omitempty"`
}

type networkGrant struct {
	Enabled bool `json:"enabled"`
}

type fileGrant struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
}

type permissionsRequest struct {
	ItemID      string `json:"itemId"`
	Cwd         string `json:"cwd"`
	Permissions struct {
		Network networkGrant `json:"network"`
		Files   struct {
			fileGrant
			Entries []struct {
				Access string `json:"access"`
				Path   struct {
					Path string `json:"path"`
				} `json:"path"`
			} `json:"entries"`
		} `json:"fileSystem"`
	} `json:"permissions"`
}

// files returns the plain paths that are asked for. Globs and Codex's special
// places are left out, and so never granted.
func (r permissionsRequest) files() fileGrant {
	asked := r.Permissions.Files.fileGrant
	for _, entry := range r.Permissions.Files.Entries {
		switch {
		case entry.Path.Path == "":
		case entry.Access == "read":
			asked.Read = append(asked.Read, entry.Path.Path)
		case entry.Access == "write":
			asked.Write = append(asked.Write, entry.Path.Path)
		}
	}
	return fileGrant{Read: resolveAll(r.Cwd, asked.Read), Write: resolveAll(r.Cwd, asked.Write)}
}

func resolveAll(dir string, paths []string) []string {
	for i, path := range paths {
		paths[i] = resolve(dir, path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// permissionsApproval grants exactly what its card shows. A card has one
// category, so of a mixed request that is the first of writing, the network and
// reading. The model is told what it got, and can ask for the rest.
func (d *decoder) permissionsApproval(t ticket, r permissionsRequest) {
	described := permission.Call{CallID: r.ItemID, Tool: "request_permissions", Dir: r.Cwd}
	switch files := r.files(); {
	case len(files.Write) > 0:
		described.Category, described.Paths = permission.Edit, files.Write
		described.Title, t.Grant = "Let commands write here for this turn", &grant{Files: &fileGrant{Write: files.Write}}
	case r.Permissions.Network.Enabled:
		described.Category = permission.Fetch
		described.Title, t.Grant = "Let commands reach any host for this turn", &grant{Network: &r.Permissions.Network}
	case len(files.Read) > 0:
		described.Category, described.Paths = permission.Read, files.Read
		described.Title, t.Grant = "Let commands read here for this turn", &grant{Files: &files}
	default:
		d.send(t.answer(adapters.Ask{}, adapters.Verdict{}))
		d.warn("unreadable_request", "Codex asked for permissions that name no folder and no network, and got none.")
		return
	}
	d.askApproval(t, described)
}
