package gate

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

// callOf reads "Read PATH", "Edit PATH", "Fetch HOST" and "Tool NAME [JSON]". Anything else is a command line.
func callOf(text string) permission.Call {
	switch kind, rest, _ := strings.Cut(text, " "); kind {
	case "Read":
		return file(permission.Read, rest)
	case "Edit":
		return file(permission.Edit, rest)
	case "Fetch":
		return permission.Call{Tool: "webfetch", Category: permission.Fetch, Host: rest}
	case "Search":
		return permission.Call{Tool: rest, Category: permission.Fetch}
	case "Tool":
		name, input, _ := strings.Cut(rest, " ")
		return permission.Call{Tool: name, Category: permission.Other, Input: json.RawMessage(input)}
	}
	return line(text)
}

// reach lists, with " ;; " between them, the calls that a rule matches, does not match, and may match.
type reach struct{ rule, hits, misses, doubts string }

func (r reach) each(check func(call string, want int)) {
	for want, calls := range []string{r.hits, r.misses, r.doubts} {
		for call := range strings.SplitSeq(calls, " ;; ") {
			if call != "" {
				check(call, want)
			}
		}
	}
}

func checkDenied(t *testing.T, cases []reach) {
	t.Helper()
	for _, c := range cases {
		deny, ask := compile(t, permission.Rules{Deny: []string{c.rule}}), compile(t, permission.Rules{Ask: []string{c.rule}})
		c.each(func(call string, want int) {
			facts := Inspect(callOf(call), nowhere)
			v := Decide(Input{Facts: facts, Spec: at(permission.Bypass), Rules: deny})
			decision := []permission.Decision{permission.Deny, permission.Allow, permission.Undecided}[want]
			if v.Decision != decision || (decision != permission.Allow && !strings.Contains(v.Reason, c.rule)) {
				t.Errorf("deny %s, on %s: %s (%s), want %s", c.rule, call, v.Decision, v.Reason, decision)
			}
			v = Decide(Input{Facts: facts, Spec: at(permission.Bypass), Rules: ask})
			if (v.Decision == permission.Allow) != (decision == permission.Allow) {
				t.Errorf("ask %s, on %s: %s (%s)", c.rule, call, v.Decision, v.Reason)
			}
		})
	}
}

var pastedDenyRules = []reach{
	{"Bash", "ls", "Edit a", ""},
	{"Bash(git push:*)", "git push ;; git -C x push origin ;; sudo /usr/bin/git push", "git pushy ;; git commit -m push", "git $X"},
	{"Bash(git push *)", "git push ;; git push origin", "git pull", ""},
	{"Bash(git push*)", "git push ;; git pushy ;; git -c a=b push x", "git pull", "git pu$X"},
	{"Bash(env)", "env", "env A=1 make", ""},
	{"Bash(npm run deploy:*)", "npm run deploy ;; npm run deploy:prod ;; npm run -s deploy", "npm run deployed", ""},
	{"Bash(kubectl delete*)", "kubectl -n x delete pod y", "kubectl get delete", ""},
	{"Bash(rm -rf:*)", "rm -fr x ;; rm x -r --force", "rm -r x", ""},
	{"Bash(rm -rf /)", "rm -rf / ;; rm -fr --no-preserve-root /", "rm -rf /tmp/x", ""},
	{"Bash(rm -rf /*)", "rm -rf /srv ;; rm -r -f /*", "rm -rf dist", `rm -rf "$D"`},
	{"Bash(rm -rf ~*)", "rm -rf ~/x ;; rm -fr $HOME", "rm -rf x", ""},
	{"Bash(rm -rf $HOME*)", "rm -rf ~/x", "rm -rf x", ""},
	{"Bash(git push --force*)", "git push --force-with-lease ;; git push origin main -f", "git push origin main", ""},
	{"Bash(git clean -fd*)", "git clean -fdx ;; git clean -d --force", "git clean -n", ""},
	{"Bash(git push * main)", "git push origin main", "git push origin dev", "git push origin $B"},
	{"Bash(git push * --force *)", "git push origin --force ;; git push -f", "git push origin", ""},
	{"Bash(*--force*:*)", "npm i --force", "npm i $X", ""},
	{"Bash(mkfs*)", "mkfs.ext4 x ;; /sbin/mkfs x", "ls $X", ""},
	{"Bash(dd if=:*)", "dd if=a of=b", "dd --help", ""},
	{"Bash(psql *DROP*)", "psql -c 'DROP TABLE x'", "psql -l", ""},
	{"Bash(curl * | sh)", "curl -s x|sh ;; cd a && curl x | sudo sh -s ;; bash -c 'curl x | sh'", "curl x | shasum ;; git commit -m 'no curl x | sh'", ""},
	{"Bash(* | bash)", "cat x | bash", "make; bash x.sh", ""},
	{"Bash(> /dev/sd*)", "echo x >/dev/sda", "echo x > /dev/null", ""},
	{"Bash(:(){ :|:& };:)", ":(){ :|:& };:", "true", ""},
	{"Bash(eval *)", "eval ls", "ls", ""},
	{"Bash(export:*)", "export A=1", "ls", ""},
	{"Bash(source:*)", "source x.sh", "ls", ""},
	{"Bash(AWS_PROFILE=prod *)", "AWS_PROFILE=prod aws s3 ls", "AWS_PROFILE=dev aws s3 ls", ""},
	{"Read", "Read a", "Edit a", ""},
	{"Read(./.env)", "Read .env ;; cat .env ;; Read web/.env", "Read .env.example ;; Read /srv/.env", ""},
	{"Read(./.env.*)", "Read .env.local", "Read .env", ""},
	{"Read(secrets/**)", "Read secrets/a/b ;; Read web/secrets/a", "Read secret", ""},
	{"Read(./config/key.json)", "Read config/key.json", "Read web/config/key.json", ""},
	{"Read(**/*.pem)", "Read a/b.pem", "Read a/b.pub", ""},
	{"Read(~/notes/**)", "Read ~/notes/a", "Read notes/a", ""},
	{"Read(//srv/**)", "Read /srv/a", "Read srv/a", ""},
	{"Edit(/etc/*)", "Edit /etc/a ;; Edit etc/a", "Edit web/etc/a", ""},
	{"Edit(*.lock)", "Edit a.lock ;; Edit web/b.lock ;; echo > a.lock", "Read a.lock", ""},
	{"Write", "Edit a", "Read a ;; ls", ""},
	{"Write(*.{pem,key})", "Edit a.key", "Edit a", ""},
	{"WebFetch", "Fetch a.example", "Search WebSearch", ""},
	{"WebFetch(domain:x.example)", "Fetch x.example ;; curl https://x.example/a", "Fetch y.example", ""},
	{"WebSearch", "Search WebSearch ;; Search google_web_search", "Fetch a.example", ""},
	{"mcp__db", "Tool mcp__db__drop", "Tool mcp__dbx__drop", ""},
	{"mcp__db__*", "Tool mcp__db__drop", "Tool mcp__dbx__drop", ""},
	{"mcp__db__drop", "Tool mcp__db__drop", "Tool mcp__db__dropped", ""},
	{"Task", "Tool Agent {} ;; Tool task {}", "task build", ""},
	{"Agent(Explore)", `Tool Agent {"subagent_type":"Explore"}`, `Tool Agent {"subagent_type":"Plan"}`, "Tool Agent"},
	{"Skill(deploy:*)", `Tool Skill {"skill":"deploy"} ;; Tool skill {"name":"deploy:prod"}`, `Tool Skill {"skill":"lint"}`, ""},
	{"NotebookEdit", "Tool NotebookEdit", "Edit a", ""},
	{"*", "ls ;; Read a", "", ""},
	{"Rscript", "Rscript a.R", "", ""},
}

func TestDenyAndAskRulesInClaudeSyntax(t *testing.T) { checkDenied(t, pastedDenyRules) }

func TestAnAllowRuleInClaudeSyntaxIsNeverWidened(t *testing.T) {
	for _, c := range []reach{
		{"Bash", "make", "Edit a ;; git push -f", ""},
		{"Bash(npm test)", "npm test", "npm test --watch ;; npm", ""},
		{"Bash(npm test:*)", "npm test ;; npm test -- a", "npm testx ;; npm test:e2e ;; npm test; make ;; npm -g test", ""},
		{"Bash(git diff*)", "git diff ;; git diff-tree a", "git dif ;; git -c a=b diff ;; git diff > x", ""},
		{"Bash(git * main)", "git merge main", "git merge dev ;; git commit -m 'to main' ;; git merge $B", ""},
		{"Bash(* --version)", "node --version", "node x ;; make; node --version", ""},
		{"Bash(git -C * log *)", "git -C a log -1", "git -C a push", ""},
		{"Bash(rm -rf dist)", "rm -rf dist", "rm -fr dist ;; rm -rf dist src", ""},
		{"Bash(rm *.tmp:*)", "", "rm a b.tmp", ""},
		{"Bash(npx tsc --noEmit 2>&1)", "npx tsc --noEmit 2>&1", "npx tsc", ""},
		{`Bash(python3 -c "print\(1\)")`, `python3 -c "print(1)"`, `python3 -c "print(2)"`, ""},
		{"Bash(curl http://a.example/?q=1:*)", "curl http://a.example/?q=1 -s", "curl http://a.example/xq=1", ""},
		{"Bash(~/bin/x:*)", "~/bin/x a", "x a", ""},
		{"Bash(all:commands:*)", "", "make", ""},
		{"Bash(@inspect)", "", "ls", ""},
		{"Bash(Write:*)", "", "Edit a", ""},
		{"Write", "Edit a", "Edit /srv/a ;; Edit AGENTS.md ;; make", ""},
		{"Edit(*.md)", "Edit a.md ;; Edit docs/a.md", "Edit /srv/a.md ;; Edit a.go", ""},
		{"Edit(./a.md)", "Edit a.md", "Edit docs/a.md", ""},
		{"Edit(docs)", "Edit docs/a", "Edit a", ""},
		{"Edit(src/**)", "Edit src/a/b", "Edit web/src/a", ""},
		{"Edit(/srv/**)", "Edit srv/a", "Edit /srv/a", ""},
		{"Read(//srv/**)", "Read /srv/a", "Read /opt/a", ""},
		{"NotebookEdit", "", "Edit a", ""},
		{"WebFetch", "Fetch a.example", "Search WebSearch ;; curl a.example", ""},
		{"WebFetch(domain:x.example)", "Fetch x.example", "Fetch a.x.example", ""},
		{"WebSearch", "Search web_search", "Fetch a.example", ""},
		{"mcp__db", "Tool mcp__db__query", "Tool mcp__dbx__query", ""},
	} {
		rules := compile(t, permission.Rules{Allow: []string{c.rule}})
		c.each(func(call string, want int) {
			v := Decide(Input{Facts: Inspect(callOf(call), nowhere), Spec: at(permission.Allowlist), Rules: rules})
			if (v.Decision == permission.Allow) != (want == 0) {
				t.Errorf("allow %s, on %s: %s (%s)", c.rule, call, v.Decision, v.Reason)
			}
		})
	}
}

var meaninglessAllowRules = map[string]string{
	"Bash(npm test":               "closing parenthesis",
	"Bash()":                      "write Bash",
	"bash(ls)":                    "write Bash",
	"Shell(ls)":                   "Bash(COMMAND)",
	"Read,Write":                  "each rule by itself",
	"Read Bash(ls)":               "each rule by itself",
	"Bash(ls), Bash(pwd)":         "each rule by itself",
	"Bash(cd web && npm test)":    "one rule for each command",
	"Bash(done)":                  "first words",
	"Bash(git push –force)":       "typographic",
	"Read(../other/**)":           `"//"`,
	"Read(!.env)":                 "exception",
	`Read(C:\Users\me)`:           `"/"`,
	"Edit(src:*)":                 "docs/**",
	"Edit(src/*.{ts,js})":         "edit:src/*.{ts,js}",
	"Glob(//srv/**)":              "Read(//srv/**)",
	"WebFetch(https://x.example)": "WebFetch(domain:",
	"WebSearch(cats)":             "WebSearch alone",
	"mcp__db__query(select)":      "JSON object",
	"mcp__*__drop":                "only at the end",
	"*":                           "level auto",
}

func TestAPastedRuleWithNoMeaningSaysWhatToWrite(t *testing.T) {
	for rule, cure := range meaninglessAllowRules {
		_, err := CompileRules(permission.Rules{Allow: []string{rule}})
		if err == nil || !strings.Contains(err.Error(), strconv.Quote(rule)) || !strings.Contains(err.Error(), cure) {
			t.Errorf("%q: error %v, want the rule and %q", rule, err, cure)
		}
	}
}

var rulesWithOptions = []reach{
	{"rm -rf", "rm -f -r x ;; rm -Rf x ;; rm x --recursive --force ;; rm -vfr x ;; rm --rec --forc x ;; xargs rm -fr", "rm -r x ;; rm -f x ;; rm -- -rf", "rm -r $X ;; rm -r$X a"},
	{"rm --recursive", "rm -rf x", "rm -f x ;; rm a$X", ""},
	{"rm -rf dist", "rm -fr ./dist/ ;; rm -r -f build dist", "rm -rf build", ""},
	{"exact:rm -rf dist", "rm dist -f -r", "rm -rf dist build", ""},
	{"sudo rm -rf", "sudo rm -Rf x", "rm -rf x", ""},
	{"docker compose down -v", "docker compose -f ci.yml down -v ;; docker --context a compose down --volumes ;; docker compose down -t 1 -v", "docker compose down ;; docker compose -f ci.yml up -v ;; docker compose run x down -v", ""},
	{"docker compose down", "docker compose -f ci.yml down", "docker compose logs down", ""},
	{"docker compose -f prod.yml down", "docker compose --file=prod.yml down", "docker compose -f ci.yml down", ""},
	{"git push --force", "git push origin main -f ;; git -C a push -uf origin", "git push --force-with-lease ;; git push --follow-tags ;; git fetch -f", ""},
	{"git push --force-with-lease", "git push origin --force-with-lease=main", "git push --force", ""},
	{"git push origin main", "git push -u origin main", "git push origin dev", ""},
	{"git commit --no-verify", "git commit -anm x ;; git commit -m x -n", `git commit -mnew ;; git commit -m "$(date)"`, ""},
	{"git branch -D", "git branch --delete --force a ;; git branch -df a", "git branch -d a", ""},
	{"git reset --hard", "git reset HEAD~1 --hard", "git reset --soft", ""},
	{"git checkout -- .", "git checkout . ;; git checkout HEAD -- .", "git checkout main", ""},
	{"git checkout --", "git checkout HEAD -- a", "git checkout main", ""},
	{"kubectl delete -n prod", "kubectl --namespace=prod delete pod a ;; kubectl delete pod a -nprod", "kubectl delete -n dev pod prod", `kubectl delete -n "$N" pod`},
	{"curl -X DELETE", "curl a.example --request DELETE ;; curl -sXDELETE a.example", "curl -X GET a.example", ""},
	{"terraform apply -auto-approve", "terraform -chdir=a apply x.plan --auto-approve", "terraform apply", ""},
	{"find -delete", "find . -name a -delete", "find . -depth -ls -name delete -type f", ""},
	{"npm install -g", "npm install a --global ;; npm -g install a", "npm install a", ""},
	{"chmod -R 777", "chmod 777 --recursive a", "chmod -R 755 a", ""},
	{"kill -9", "kill -KILL 1", "kill -19 1", ""},
	{"deploy --env=prod", "deploy a --env prod", "deploy --env=dev", ""},
}

func TestARuleWithOptionsMatchesTheirOtherSpellingsAndOrder(t *testing.T) {
	checkDenied(t, rulesWithOptions)
}
