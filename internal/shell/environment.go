package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

// harmlessVars change what a program prints or builds for, never what it runs.
const harmlessVars = "CI NODE_ENV DEBUG NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE TERM COLUMNS LINES TZ LANG LANGUAGE " +
	"GOOS GOARCH GOARM GOAMD64 GOMAXPROCS CGO_ENABLED GOEXPERIMENT GO111MODULE GOGC GOMEMLIMIT GOTRACEBACK GODEBUG " +
	"RUST_LOG RUST_BACKTRACE RUST_TEST_THREADS RUST_MIN_STACK CARGO_TERM_COLOR CARGO_INCREMENTAL CARGO_BUILD_JOBS " +
	"CARGO_NET_OFFLINE SQLX_OFFLINE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONUTF8 PYTHONIOENCODING " +
	"PYTHONFAULTHANDLER PYTHONNOUSERSITE PYTEST_DISABLE_PLUGIN_AUTOLOAD PIP_DISABLE_PIP_VERSION_CHECK PIP_NO_INPUT " +
	"UV_OFFLINE UV_FROZEN UV_LOCKED UV_NO_SYNC UV_NO_CACHE UV_NO_PROGRESS UV_LINK_MODE NODE_NO_WARNINGS " +
	"NEXT_TELEMETRY_DISABLED DOTNET_CLI_TELEMETRY_OPTOUT DOTNET_NOLOGO DO_NOT_TRACK RAILS_ENV RACK_ENV MIX_ENV APP_ENV " +
	"FLASK_ENV PORT LOG_LEVEL VERBOSE OMP_NUM_THREADS CUDA_VISIBLE_DEVICES TOKENIZERS_PARALLELISM SOURCE_DATE_EPOCH " +
	"DEBIAN_FRONTEND GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GH_PROMPT_DISABLED GH_NO_UPDATE_NOTIFIER " +
	"npm_config_loglevel NPM_CONFIG_LOGLEVEL npm_config_update_notifier npm_config_fund npm_config_audit"

func harmless(name string) bool { return in(harmlessVars, name) || strings.HasPrefix(name, "LC_") }

// harmlessValues lists, for variables that can name code, the words that do not. One that ends in "=" takes any value.
var harmlessValues = byName(map[string]string{
	"GOWORK GOPROXY": "off",
	"GOTOOLCHAIN":    "local auto",
	"GOFLAGS":        "-mod= -count= -tags= -p= -timeout= -buildvcs=false -trimpath -race -short -v",
	"NODE_OPTIONS": "--max-old-space-size= --max_old_space_size= --no-warnings --no-deprecation --trace-warnings " +
		"--trace-deprecation --enable-source-maps --experimental-vm-modules --openssl-legacy-provider",
	"RUSTFLAGS RUSTDOCFLAGS":         "-D -A -W warnings -Dwarnings -Awarnings",
	"PYTHONWARNINGS":                 "ignore error default ignore::DeprecationWarning error::DeprecationWarning",
	"PAGER GIT_PAGER GH_PAGER":       "cat",
	"GIT_EDITOR GIT_SEQUENCE_EDITOR": "true :",
	"PYTEST_ADDOPTS":                 "-q -qq -v -vv -x -s --tb= --color= --maxfail= --no-header --no-cov",
	"MPLBACKEND":                     "Agg agg",
	"QT_QPA_PLATFORM":                "offscreen",
})

const (
	// cacheVars name a folder in which a tool keeps what it has fetched or built.
	cacheVars = "GOCACHE GOMODCACHE GOTMPDIR GOLANGCI_LINT_CACHE UV_CACHE_DIR PIP_CACHE_DIR RUFF_CACHE_DIR MYPY_CACHE_DIR " +
		"PYTHONPYCACHEPREFIX COVERAGE_FILE npm_config_cache NPM_CONFIG_CACHE YARN_CACHE_FOLDER CARGO_TARGET_DIR " +
		"XDG_CACHE_HOME TMPDIR"
	// searchPathVars list folders from which a language loads code.
	searchPathVars = "PYTHONPATH MYPYPATH NODE_PATH RUBYLIB PERL5LIB"
	// projectRunners run the project's own code whatever their environment says. A "+" joins the two words of one.
	projectRunners = "pytest py.test tox nox mypy pylint django-admin manage.py flask uvicorn alembic coverage make just " +
		"jest vitest rspec rake prove uv+run poetry+run pipenv+run pdm+run hatch+run bundle+exec " +
		"npm+test npm+run pnpm+test pnpm+run yarn+test yarn+run go+test go+run cargo+test cargo+run cargo+build cargo+check"
)

var moduleName = lazy.Regexp(`^\w+(\.\w+)*$`)

// harmlessSetting reports whether giving programs this variable needs no rule of its own.
// One that leads to code in the workspace is also noted for [walker.settleCodeSettings].
func (w *walker) harmlessSetting(name string, value Word, at spots) bool {
	if !value.Known() || strings.Contains(value.Text, "$(") {
		return false
	}
	if harmless(name) {
		return true
	}
	if list, ok := harmlessValues[name]; ok {
		return value.Text != "" && !slices.ContainsFunc(strings.Fields(value.Text), func(word string) bool {
			option, _, _ := strings.Cut(word, "=")
			return !in(list, word) && !in(list, option+"=")
		})
	}
	inProject := false
	switch {
	case in(cacheVars, name):
		inside, temp := w.locate(value.Text, at)
		if temp && !inside {
			return true
		}
		inProject = inside // The repository could have filled that cache.
	case in(searchPathVars, name):
		inProject = !slices.ContainsFunc(strings.Split(value.Text, ":"), func(dir string) bool {
			inside, _ := w.locate(dir, at)
			return !inside
		})
	case name == "DJANGO_SETTINGS_MODULE":
		inProject = moduleName().MatchString(value.Text)
	}
	if inProject {
		w.codeSettings = append(w.codeSettings, name)
	}
	return inProject
}

// locate reports where a path lies from every folder that the shell may be in.
func (w *walker) locate(file string, at spots) (inside, temp bool) {
	// A shell may expand a tilde after a colon, where we have not.
	if w.env.Disk == nil || strings.HasPrefix(file, "~") || !w.spend(len(at)) {
		return false, false
	}
	inside, temp = true, true
	for _, dir := range at.dirs() {
		full := join(dir, Word{Text: file})
		if !path.IsAbs(full) || strings.Contains(full, Unknown) {
			return false, false
		}
		isInside, isTemp := w.env.Disk.Locate(full)
		inside, temp = inside && isInside, temp && isTemp
	}
	return inside, temp
}

// settleCodeSettings judges the settings from the given index on, against the commands that will see them.
// PYTHONPATH=src is harmless to pytest, but would let the repository run code inside a tool such as aws.
func (w *walker) settleCodeSettings(from int, commands []Command) {
	if len(w.codeSettings) == from {
		return
	}
	if slices.ContainsFunc(commands, func(c Command) bool { return c.Role == Listed && !indifferentToCode(c) }) {
		w.unlistable("the assignment to " + w.codeSettings[from])
	}
	w.codeSettings = w.codeSettings[:from]
}

// indifferentToCode reports whether a command runs the project's code anyway, or is a system tool that loads none.
func indifferentToCode(c Command) bool {
	name := c.Args[0].Program()
	if _, isTool := usages[name]; isTool && c.Inspects {
		return true
	}
	args := slices.Concat([]Word{{Text: name}}, c.Args[1:])
	if language(name) != "" && !c.Inspects {
		// An installed module, as in python -m pip, is a tool like any other.
		if len(args) < 3 || args[1].Text != "-m" {
			return true
		}
		return !in("pip venv black isort ruff json.tool http.server awscli", args[2].Text)
	}
	_, runs := subcommand(projectRunners, args)
	return runs
}

// shellOwns reports whether bash or zsh sets a variable by itself, or acts on its value.
func shellOwns(name string) bool {
	const names = "_ HOME PWD OLDPWD IFS PATH CDPATH ENV SHELL SHELLOPTS SHLVL GLOBIGNORE EXECIGNORE RANDOM SRANDOM SECONDS " +
		"LINENO OPTIND OPTARG REPLY UID EUID GID EGID PPID GROUPS USERNAME FUNCNAME PIPESTATUS DIRSTACK COPROC MAPFILE " +
		"EPOCHSECONDS EPOCHREALTIME PS0 PS1 PS2 PS3 PS4 NULLCMD READNULLCMD ARGV0 STTY TMPPREFIX MAILCHECK POSIXLY_CORRECT " +
		"MATCH path cdpath fpath manpath module_path argv status pipestatus match options commands functions aliases " +
		"histchars prompt watch"
	return in(names, name) || hasAnyPrefix(name, "BASH ZSH HIST PROMPT")
}

// isPrivate reports whether no program will see a variable that the line sets without export. It would if the variable
// were exported already. The user's start-up files may export more than we know of, so names that tools read are out.
func (w *walker) isPrivate(name string) bool {
	const (
		prefixes = "GIT_ GH_ GO CGO_ NODE NPM_ npm_ YARN_ PNPM_ PYTHON PYTEST PIP_ UV_ RUBY GEM_ BUNDLE_ PERL RUST CARGO_ JAVA " +
			"LD_ DYLD_ SSH_ SSL_ XDG_ AWS_ DOCKER_ KUBE LESS RIPGREP_ GREP_ AWK"
		suffixes = "PATH FLAGS _PROXY _proxy _OPTIONS _OPTS _HOME _CONFIG _ENV _COMMAND _URL _HOST _PREFIX PAGER EDITOR"
	)
	for suffix := range strings.FieldsSeq(suffixes) {
		if strings.HasSuffix(name, suffix) {
			return false
		}
	}
	inherited := slices.ContainsFunc(w.env.Vars, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	return !inherited && !shellOwns(name) && !hasAnyPrefix(name, prefixes) && !in("VISUAL BROWSER TMPDIR ZDOTDIR CC CXX", name)
}

func hasAnyPrefix(text, prefixes string) bool {
	for prefix := range strings.FieldsSeq(prefixes) {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}
