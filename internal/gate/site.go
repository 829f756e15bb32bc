package gate

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/internal/vendors"
)

// The built-in lists. Instruction names that end in "/" are folders. Each agent's
// adapter adds that agent's own files, through [Place.Agents].
const (
	instructionNames = `AGENTS.md .agents/ .github/copilot-instructions.md .git/config .git/config.worktree .git/hooks/`

	secretPaths = `/vault /etc/shadow /etc/sudoers /etc/sudoers.d /Library/Keychains ~/Library/Keychains ~/.local/share/keyrings
		~/.local/share/kwalletd ~/.ssh ~/.aws ~/.gnupg ~/.kube ~/.azure ~/.netrc ~/.npmrc ~/.pypirc ~/.pgpass ~/.git-credentials
		~/.vault-token ~/.password-store ~/.docker/config.json ~/.cargo/credentials ~/.cargo/credentials.toml ~/.gem/credentials
		~/.terraform.d/credentials.tfrc.json ~/.config/gcloud ~/.config/gh/hosts.yml ~/.config/git/credentials ~/.config/op
		~/.config/github-copilot`

	// privatePaths are supermux's default folders, which a hub with another home leaves to the user's usual one.
	privatePaths = `~/.config/supermux ~/.local/state/supermux /etc/supermux`

	startupPaths = `~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.bashrc.d ~/.zshrc ~/.zshenv
		~/.zprofile ~/.zlogin ~/.zlogout ~/.kshrc ~/.cshrc ~/.tcshrc ~/.login ~/.xprofile ~/.pam_environment ~/.config/fish
		/etc/profile /etc/profile.d /etc/environment /etc/bashrc /etc/bash.bashrc /etc/zshrc /etc/zshenv /etc/zprofile /etc/zsh /etc/fish`

	settingsPaths = `~/Library/LaunchAgents ~/Library/Preferences ~/Library/Application%20Support /Library/LaunchAgents
		/Library/LaunchDaemons /Library/Preferences /Library/Application%20Support ~/.config/systemd ~/.local/share/systemd
		/etc/systemd /usr/lib/systemd /lib/systemd ~/.config/autostart /etc/xdg/autostart ~/.config/environment.d /etc/cron.d
		/var/spool/cron ~/.gitconfig ~/.config/git ~/.vimrc ~/.vim ~/.emacs ~/.emacs.d ~/.config/emacs ~/.config/nvim ~/.config/helix
		~/.config/Code ~/.config/VSCodium ~/.config/Cursor ~/.config/zed ~/.config/JetBrains ~/.config/sublime-text ~/.vscode-server`
)

// generalHomes are the variables that move a folder of the lists, beside those of the agents.
var generalHomes = []vendors.Home{
	{Variable: zshHome, Folder: "~"}, {Variable: "GNUPGHOME", Folder: "~/.gnupg"},
	{Variable: "XDG_CONFIG_HOME", Folder: "~/.config"}, {Variable: "XDG_DATA_HOME", Folder: "~/.local/share"},
}

// zshHome moves only the files whose names start with ".z".
const zshHome = "ZDOTDIR"

// move is a folder of the lists that the environment puts elsewhere.
type move struct {
	vendors.Home
	to      string
	ofAgent bool
}

// movesIn returns the folders that the environment moves.
func movesIn(env []string, agents *vendors.Files) (moves []move) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if !path.IsAbs(value) {
			continue
		}
		for list, homes := range [...][]vendors.Home{generalHomes, agents.Homes} {
			for i := range homes {
				if homes[i].Variable == name {
					moves = append(moves, move{Home: homes[i], to: path.Join(value, homes[i].Below), ofAgent: list > 0})
				}
			}
		}
	}
	return moves
}

// planFiles are the plans that a glob picks below a folder.
type planFiles struct{ folder, glob string }

// site is the protected lists for one home and config. Its paths are in lower
// case, each both as named and with its symlinks resolved.
type site struct {
	// home has its symlinks resolved, and its case kept.
	home                                 string
	secrets, private, startups, settings []string
	agentHomes                           []string
	plans                                []planFiles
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

// siteKey is all that a site depends on.
type siteKey struct {
	agents *vendors.Files
	rest   string
}

var (
	sites struct {
		sync.Mutex
		byKey map[siteKey]*site
	}
	noAgents vendors.Files
)

func siteOf(place Place) *site {
	agents := cmp.Or(place.Agents, &noAgents)
	moves := movesIn(place.Env, agents)
	key := append(make([]byte, 0, 512), place.Home...)
	for _, m := range moves {
		key = append(append(append(key, 0), m.Variable...), m.to...)
	}
	for _, list := range [...][]string{place.Private, place.Protected.Commands, place.Protected.Paths, place.Protected.Instructions} {
		key = append(key, 0, 1)
		for _, entry := range list {
			key = append(append(key, 0), entry...)
		}
	}
	now := time.Now()
	sites.Lock()
	s := sites.byKey[siteKey{agents, string(key)}]
	sites.Unlock()
	if s != nil && now.Before(s.expires) {
		return s
	}
	s = newSite(place, agents, moves)
	s.expires = now.Add(siteLife)
	sites.Lock()
	defer sites.Unlock()
	if sites.byKey == nil || len(sites.byKey) >= 256 {
		sites.byKey = map[siteKey]*site{}
	}
	sites.byKey[siteKey{agents, string(key)}] = s
	return s
}

func newSite(place Place, agents *vendors.Files, moves []move) *site {
	var d disk
	s := &site{trueCase: map[string]string{}}
	if place.Home != "" {
		s.home = d.anchor(path.Clean(place.Home))
	}
	locate := func(entries ...string) (paths []string) {
		for _, entry := range entries {
			for _, file := range locations(entry, place.Home, moves) {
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
	s.secrets = locate(slices.Concat(builtIn(secretPaths), agents.Credentials, place.Protected.Paths)...)
	s.private, s.startups = locate(append(builtIn(privatePaths), place.Private...)...), locate(builtIn(startupPaths)...)
	s.settings = locate(builtIn(settingsPaths)...)
	for _, pattern := range agents.Plans {
		named, glob := doublestar.SplitPattern(pattern)
		for _, folder := range locate(named) {
			s.plans = append(s.plans, planFiles{folder, glob})
		}
	}
	for _, m := range moves {
		if m.ofAgent {
			s.agentHomes = append(s.agentHomes, locate(m.to)...)
		}
	}
	for _, folder := range agents.Worktrees {
		s.worktrees = append(s.worktrees, "/"+folder+"/")
	}
	for _, name := range slices.Concat(strings.Fields(instructionNames), agents.Instructions, place.Protected.Instructions) {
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
func locations(entry, home string, moves []move) (files []string) {
	if path.IsAbs(entry) {
		return []string{path.Clean(entry)}
	}
	if home != "" && strings.HasPrefix(entry, "~/") {
		files = append(files, path.Join(home, entry[1:]))
	}
	for _, m := range moves {
		stays := m.Variable == zshHome && !strings.HasPrefix(entry, "~/.z")
		if within(entry, m.Folder) && !stays {
			files = append(files, path.Join(m.to, entry[len(m.Folder):]))
		}
	}
	return files
}
