package gate

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
)

// spellingTable says which options of a command are the same. A row holds for the commands
// that start with its key. Commas part its options, and a final "=" marks one that takes a value.
var spellingTable = map[string]string{
	"aws s3":            "--recursive, --profile =, --region =",
	"cargo":             "-p --package =, -r --release",
	"chgrp":             "-R --recursive",
	"chmod":             "-R --recursive, -f --silent --quiet",
	"chown":             "-R --recursive, -f --silent --quiet",
	"cp":                "-r -R --recursive, -a --archive, -t --target-directory =",
	"crontab":           "-r, -u =",
	"curl":              "-X --request =, -d --data --data-raw --data-binary --data-ascii --data-urlencode =, -F --form =, -T --upload-file =, -H --header =, -o --output =, -u --user =, -O --remote-name, -k --insecure, -L --location, -s --silent",
	"docker":            "-H --host =, --context =",
	"docker compose":    "-f --file =, -p --project-name =, --profile =, --env-file =, -v --volumes, -d --detach",
	"docker compose rm": "-f --force, -s --stop",
	"docker exec":       "-u --user =, -e --env =, -i --interactive, -t --tty",
	"docker rm":         "-v --volumes",
	"docker run":        "-v --volume =, -u --user =, -e --env =, -p --publish =, --net --network =, -d --detach, -i --interactive, -t --tty",
	"gh":                "-R --repo =",
	"gh api":            "-X --method =, -f --raw-field =, -F --field =, -H --header =",
	"gh pr":             "-t --title =, -b --body =",
	"gh pr merge":       "-d --delete-branch, -s --squash, -m --merge, -r --rebase",
	"git add":           "-A --all, -u --update, -p --patch",
	"git branch":        "-d --delete, -m --move, -r --remotes",
	"git checkout":      "-b =, -B =, -p --patch",
	"git clean":         "-n --dry-run, -e --exclude =",
	"git commit":        "-n --no-verify, -m --message =, -F --file =, -s --signoff",
	"git config":        "-f --file =",
	"git merge":         "-m --message =, -X --strategy-option =, -s --strategy =",
	"git pull":          "-r --rebase",
	"git push":          "-d --delete, -u --set-upstream, -n --dry-run, -o --push-option =",
	"git rebase":        "-i --interactive, -x --exec =",
	"git restore":       "-S --staged, -W --worktree, -s --source =",
	"git stash":         "-u --include-untracked, -m --message =",
	"git switch":        "-f --force --discard-changes, -c --create =, -C --force-create =",
	"git tag":           "-d --delete, -a --annotate, -m --message =",
	"helm":              "-n --namespace =, -f --values =, --kube-context =",
	"kill":              "-9 -KILL -SIGKILL",
	"killall":           "-9 -KILL -SIGKILL",
	"kubectl":           "-n --namespace =, -A --all-namespaces, -f --filename =, -l --selector =, -o --output =, --context =, --all, --force",
	"ln":                "-s --symbolic",
	"make":              "-f --file --makefile =, -C --directory =, -B --always-make",
	"mysql":             "-e --execute =, -h --host =, -u --user =",
	"npm":               "-D --save-dev, -w --workspace =",
	"pip install":       "-r --requirement =, -e --editable =, -U --upgrade, -i --index-url =, -t --target =",
	"pkill":             "-9 -KILL -SIGKILL, -f --full",
	"pnpm":              "-D --save-dev, -F --filter =",
	"psql":              "-c --command =, -h --host =, -U --username =, -d --dbname =, -f --file =",
	"rm":                "-r -R --recursive, -d --dir",
	"rsync":             "-a --archive, -e --rsh =, -n --dry-run",
	"sed":               "-i --in-place, -e --expression =, -f --file =",
	"sudo":              "-u --user =, -i --login, -s --shell",
	"tar":               "-x --extract --get, -c --create, -f --file =, -C --directory =",
	"wget":              "-O --output-document =",
}

const (
	// commonSpellings hold for any option that the command's own rows do not name.
	commonSpellings = "-f --force, -r --recursive, -R --recursive, -a --all, -g --global, -y --yes --assume-yes, " +
		"-q --quiet, -v --verbose, -h --help"
	// oneDashPrograms write their long options with one dash, and never join letters.
	oneDashPrograms = "find go terraform tofu terragrunt packer vault consul nomad java ffmpeg openssl xcodebuild gcc clang"
)

// sameOptionsAs names the programs that take another's options.
var sameOptionsAs = map[string]string{
	"docker-compose": "docker compose", "podman": "docker", "podman-compose": "docker compose",
	"pip3": "pip", "oc": "kubectl", "mariadb": "mysql",
}

// shorthandTable lists the letters that stand for several options.
var shorthandTable = map[string]map[byte]string{
	"git branch": {'D': "df", 'M': "mf"},
}

// dialect is how one command spells its options.
type dialect struct {
	// own holds the groups of equal options from the command's rows, the most specific first.
	own        [][]string
	shorthands map[byte]string
	oneDash    bool
}

func optionGroups(row string) (groups [][]string) {
	for group := range strings.SplitSeq(row, ",") {
		groups = append(groups, strings.Fields(group))
	}
	return groups
}

// dialectOf takes a program and its subcommands.
func dialectOf(command []shell.Word) *dialect {
	var names []string
	for _, word := range command {
		if same := sameOptionsAs[word.Text]; same != "" {
			names = append(names, strings.Fields(same)...)
		} else {
			names = append(names, word.Text)
		}
	}
	if len(names) > 1 && names[0] == "sudo" {
		names = names[1:]
	}
	d := &dialect{oneDash: slices.Contains(strings.Fields(oneDashPrograms), names[0])}
	const longestKey = 3
	for n := min(len(names), longestKey); n > 0; n-- {
		name := strings.Join(names[:n], " ")
		if row := spellingTable[name]; row != "" {
			d.own = append(d.own, optionGroups(row)...)
		}
		if d.shorthands == nil {
			d.shorthands = shorthandTable[name]
		}
	}
	return d
}

func (d *dialect) group(option string) []string {
	for _, group := range d.own {
		if slices.Contains(group, option) {
			return group
		}
	}
	return nil
}

func (d *dialect) takesValue(option string) bool { return slices.Contains(d.group(option), "=") }

// spellings returns every way to write the option, itself included.
func (d *dialect) spellings(option string) []string {
	if group := d.group(option); group != nil {
		return group
	}
	all := []string{option}
	for _, group := range optionGroups(commonSpellings) {
		hasOwnMeaning := slices.ContainsFunc(group, func(other string) bool { return d.group(other) != nil })
		if slices.Contains(group, option) && !hasOwnMeaning {
			all = append(all, group...)
		}
	}
	return all
}
