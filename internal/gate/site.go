package gate

import (
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/supermux-go/supermux/internal/shell"
)

// The built-in lists. Instruction names that end in "/" are folders.
const (
	instructionNames = `AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md .cursorrules .mcp.json opencode.json opencode.jsonc
		.github/copilot-instructions.md .git/config .git/config.worktree
		.claude/ .codex/ .cursor/ .gemini/ .grok/ .opencode/ .agents/ .git/hooks/`

	secretPaths = `/vault /etc/shadow /etc/sudoers /etc/sudoers.d /Library/Keychains ~/Library/Keychains ~/.local/share/keyrings
		~/.local/share/kwalletd ~/.ssh ~/.aws ~/.gnupg ~/.kube ~/.azure ~/.netrc ~/.npmrc ~/.pypirc ~/.pgpass ~/.git-credentials
		~/.vault-token ~/.password-store ~/.docker/config.json ~/.cargo/credentials ~/.cargo/credentials.toml ~/.gem/credentials
		~/.terraform.d/credentials.tfrc.json ~/.config/gcloud ~/.config/gh/hosts.yml ~/.config/git/credentials ~/.config/op
		~/.config/github-copilot ~/.claude.json ~/.claude/.credentials.json ~/.codex/auth.json ~/.codex/.credentials.json
		~/.gemini/oauth_creds.json ~/.gemini/mcp-oauth-tokens.json ~/.gemini/.env ~/.grok/auth.json ~/.cursor/auth.json
		~/.config/cursor/auth.json ~/.local/share/opencode/auth.json ~/.local/share/opencode/mcp-auth.json`

	// privatePaths are supermux's default folders, which a hub with another home leaves to the user's usual one.
	privatePaths = `~/.config/supermux ~/.local/state/supermux`

	startupPaths = `~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.bashrc.d ~/.zshrc ~/.zshenv
		~/.zprofile ~/.zlogin ~/.zlogout ~/.kshrc ~/.cshrc ~/.tcshrc ~/.login ~/.xprofile ~/.pam_environment ~/.config/fish
		/etc/profile /etc/profile.d /etc/environment /etc/bashrc /etc/bash.bashrc /etc/zshrc /etc/zshenv /etc/zprofile /etc/zsh /etc/fish`

	settingsPaths = `~/Library/LaunchAgents ~/Library/Preferences ~/Library/Application%20Support /Library/LaunchAgents
		/Library/LaunchDaemons /Library/Preferences /Library/Application%20Support ~/.config/systemd ~/.local/share/systemd
		/etc/systemd /usr/lib/systemd /lib/systemd ~/.config/autostart /etc/xdg/autostart ~/.config/environment.d /etc/cron.d
		/var/spool/cron ~/.gitconfig ~/.config/git ~/.vimrc ~/.vim ~/.emacs ~/.emacs.d ~/.config/emacs ~/.config/nvim ~/.config/helix
		~/.config/Code ~/.config/VSCodium ~/.config/Cursor ~/.config/zed ~/.config/JetBrains ~/.config/sublime-text ~/.vscode-server`

	planPaths = `~/.claude/plans ~/.cursor/plans ~/.codex/plans ~/.grok/plans ~/.grok/sessions ~/.opencode/plans ~/.gemini/tmp
		~/.gemini/antigravity/brain ~/.gemini/antigravity-cli/brain`
)

// movers are the variables that move a folder of the lists, with the folder that each replaces.
var movers = [...]struct {
	name, folder string
	agent        bool
}{
	{"CLAUDE_CONFIG_DIR=", "~/.claude", true}, {"CODEX_HOME=", "~/.codex", true}, {"GROK_HOME=", "~/.grok", true},
	{"GEMINI_CLI_HOME=", "~", false}, {"ZDOTDIR=", "~", false}, {"GNUPGHOME=", "~/.gnupg", false},
	{"XDG_CONFIG_HOME=", "~/.config", false}, {"XDG_DATA_HOME=", "~/.local/share", false},
}

// site is the protected lists for one home and config. Its paths are in lower
// case, each both as named and with its symlinks resolved.
type site struct {
	// home has its symlinks resolved, and its case kept.
	home                                 string
	secrets, private, startups, settings []string
	plans, agentHomes                    []string
	// instructions each start with "/".
	instructions []string
	// worktrees are the folders of a repository where agents keep worktrees, with "/" at both ends.
	worktrees []string
	// names are the parts of all those paths, for globs to match.
	names    []string
	commands trie
	// trueCase leads from each path to its spelling on disk.
	trueCase map[string]string
	expires  time.Time
}

// siteLife is how long a site is reused. Resolving its paths takes a hundred
// system calls, and only a new symlink in the home folder could date it.
const siteLife = 5 * time.Second

var sites struct {
	sync.Mutex
	byKey map[string]*site
}

func siteOf(place Place) *site {
	var moved [len(movers)]string
	for _, pair := range place.Env {
		for i := range movers {
			if name := movers[i].name; len(pair) > len(name) && pair[0] == name[0] && strings.HasPrefix(pair, name) && pair[len(name)] == '/' {
				moved[i] = path.Clean(pair[len(name):])
			}
		}
	}
	key := append(make([]byte, 0, 512), place.Home...)
	for _, list := range [...][]string{moved[:], place.Private, place.Protected.Commands, place.Protected.Paths, place.Protected.Instructions} {
		for _, entry := range list {
			key = append(append(key, 0), entry...)
		}
		key = append(key, 0, 1)
	}
	now := time.Now()
	sites.Lock()
	s := sites.byKey[string(key)]
	sites.Unlock()
	if s != nil && now.Before(s.expires) {
		return s
	}
	s = newSite(place, moved)
	s.expires = now.Add(siteLife)
	sites.Lock()
	defer sites.Unlock()
	if sites.byKey == nil || len(sites.byKey) >= 256 {
		sites.byKey = map[string]*site{}
	}
	sites.byKey[string(key)] = s
	return s
}

func newSite(place Place, moved [len(movers)]string) *site {
	var d disk
	s := &site{trueCase: map[string]string{}, worktrees: []string{"/.claude/worktrees/", "/.gemini/worktrees/"}}
	if place.Home != "" {
		s.home = d.anchor(path.Clean(place.Home))
	}
	locate := func(entries ...string) (paths []string) {
		for _, entry := range entries {
			for _, file := range locations(entry, place.Home, moved) {
				for _, form := range [...]string{file, d.resolve(file, true)} {
					// A link to /dev/null is how people switch a file off.
					if lower := strings.ToLower(form); !slices.Contains(paths, lower) && form != "/dev/null" {
						paths, s.trueCase[lower] = append(paths, lower), form
					}
				}
			}
		}
		return paths
	}
	builtIn := func(list string) []string {
		entries := strings.Fields(list)
		for i := range entries {
			entries[i] = strings.ReplaceAll(entries[i], "%20", " ")
		}
		return entries
	}
	s.secrets = locate(append(builtIn(secretPaths), place.Protected.Paths...)...)
	s.private, s.startups = locate(append(builtIn(privatePaths), place.Private...)...), locate(builtIn(startupPaths)...)
	s.settings, s.plans = locate(builtIn(settingsPaths)...), locate(builtIn(planPaths)...)
	for i, m := range movers {
		if m.agent && moved[i] != "" {
			s.agentHomes = append(s.agentHomes, locate(moved[i])...)
			s.secrets = append(s.secrets, locate(moved[i]+"/.claude.json")...)
		}
	}
	for _, name := range append(strings.Fields(instructionNames), place.Protected.Instructions...) {
		s.instructions = append(s.instructions, "/"+strings.ToLower(name))
	}
	for _, file := range slices.Concat(s.instructions, s.secrets, s.private, s.startups) {
		s.names = append(s.names, strings.FieldsFunc(file, func(r rune) bool { return r == '/' })...)
	}
	slices.Sort(s.names)
	s.names = slices.Compact(s.names)
	s.commands.insert([]shell.Word{{Text: "supermux"}}, false, "supermux")
	for _, command := range place.Protected.Commands {
		_ = (&index{restricts: true}).addCommand(&s.commands, command, command) // CheckProtected reports the error.
	}
	return s
}

// locations returns where an entry of a list is: in the home, and wherever a variable moves it.
func locations(entry, home string, moved [len(movers)]string) (files []string) {
	if path.IsAbs(entry) {
		return []string{path.Clean(entry)}
	}
	if home != "" && strings.HasPrefix(entry, "~/") {
		files = append(files, path.Join(home, entry[1:]))
	}
	for i, m := range movers {
		switch {
		case moved[i] == "" || !within(entry, m.folder):
		case m.name == "ZDOTDIR=" && !strings.HasPrefix(entry, "~/.z"), m.name == "GEMINI_CLI_HOME=" && !within(entry, "~/.gemini"):
		default:
			files = append(files, path.Join(moved[i], entry[len(m.folder):]))
		}
	}
	return files
}
