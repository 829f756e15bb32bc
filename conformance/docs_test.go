package conformance

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs/agents.md")

// columns are the agents, each once.
func columns() []agent {
	return slices.DeleteFunc(slices.Clone(agents), func(a agent) bool { return a.model != "" || a.isSecond() })
}

// provenBy names the scenarios that check the capability on the agent.
func provenBy(c *capability, a agent) (names []string) {
	for _, s := range scenarios {
		if s.runsOn(a) && a.playsUsually(s.name) && c.claimedBy(a) && (slices.Contains(s.needs, c) || slices.Contains(s.also, c)) {
			names = append(names, s.name)
		}
	}
	return names
}

func TestEveryClaimIsInTheTable(t *testing.T) {
	for field := range reflect.TypeFor[api.Capabilities]().Fields() {
		if field.Type.Kind() == reflect.Bool && !slices.ContainsFunc(capabilities, func(c *capability) bool { return c.field == field.Name }) {
			t.Errorf("the capability %s has no row", field.Name)
		}
	}
	for _, b := range builtIn() {
		if !b.Scripted && !b.Preset && !slices.ContainsFunc(agents, func(a agent) bool { return a.name == b.Name }) {
			t.Errorf("the agent %s has no column", b.Name)
		}
	}
	for _, a := range agents {
		if got := a.describe().AlsoVerified; a.isSecond() && got != a.second.Version {
			t.Errorf("%s says that it was also verified on %q, but conformance runs %q", a.name, got, a.second.Version)
		}
	}
	for _, a := range columns() {
		if got, want := a.describe().Verified, pinned.Agents[a.name].Version; got != want {
			t.Errorf("%s says that it was verified on %q, but conformance runs %q", a.name, got, want)
		}
		for _, c := range capabilities {
			if a.variable == "" && c.claimedBy(a) && provenBy(c, a) == nil {
				t.Errorf("%s claims %s, which no scenario checks on it", a.name, c.field)
			}
		}
	}
}

func TestTheDocsSayWhatTheTableDoes(t *testing.T) {
	const path = "../docs/agents.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want := string(page)
	for name, text := range map[string]string{"agents": agentsTable(), "support": supportTable(), "escapes": escapes(), "scenarios": scenarioTable()} {
		part := regexp.MustCompile(`(?s)<!-- generated: ` + name + ` -->\n.*?<!-- end -->`)
		if !part.MatchString(want) {
			t.Errorf("%s has no generated part %q", path, name)
		}
		want = part.ReplaceAllLiteralString(want, "<!-- generated: "+name+" -->\n"+text+"<!-- end -->")
	}
	if *update {
		err = os.WriteFile(path, []byte(want), 0o644)
	} else if want != string(page) {
		t.Errorf("%s is out of date; run: go test ./conformance -short -run Docs -update", path)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range regexp.MustCompile(`\]\((agents/[\w-]+\.md)\)`).FindAllStringSubmatch(want, -1) {
		if !exists("../docs/" + link[1]) {
			t.Errorf("%s links to %s, which is missing", path, link[1])
		}
	}
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func header(cells ...string) string {
	return row(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

func agentsTable() string {
	table := header("Agent", "Program", "Native spec", "Verified on")
	for _, a := range columns() {
		about, verified := a.describe(), "**not verified on the real CLI**"
		if about.Verified != "" {
			verified = "`" + pinned.Agents[a.name].String() + "`"
		}
		for _, other := range agents {
			if other.name == a.name && other.isSecond() {
				verified += ", `" + other.second.String() + "`"
			}
		}
		page := strings.TrimSuffix(a.name, "-acp")
		if !exists("../docs/agents/" + page + ".md") {
			page = string(about.Family)
		}
		table += row(fmt.Sprintf("[`%s`](agents/%s.md)", a.name, page), "`"+about.Program+"`", "`"+string(about.Family)+"`", verified)
	}
	return table
}

func supportTable() string {
	names := []string{""}
	for _, a := range columns() {
		names = append(names, a.name)
	}
	table := header(names...)
	for _, c := range capabilities {
		cells := []string{c.title}
		for _, a := range columns() {
			switch {
			case !c.claimedBy(a):
				cells = append(cells, "no")
			case a.variable == "" && provenBy(c, a) != nil:
				cells = append(cells, "yes")
			default:
				cells = append(cells, "unverified")
			}
		}
		table += row(cells...)
	}
	return table
}

func escapes() string {
	var parts []string
	for _, a := range columns() {
		parts = append(parts, "### "+a.name+"\n\n- "+strings.Join(a.describe().Capabilities.Escapes, "\n- ")+"\n")
	}
	return strings.Join(parts, "\n")
}

func scenarioTable() string {
	table := header("Scenario", "What it shows", "Runs on")
	for _, s := range scenarios {
		var names []string
		for _, a := range columns() {
			if a.variable == "" && s.runsOn(a) && a.playsUsually(s.name) {
				names = append(names, a.name)
			}
		}
		where := strings.Join(names, ", ")
		if len(names) == len(pinned.Agents) {
			where = "all"
		}
		if s.prompted {
			where += " †"
		}
		table += row("`"+s.name+"`", s.shows, where)
	}
	return table
}
