package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

func writeTargets(w io.Writer, tables []table) {
	writeHeadings(w, "Work", "Target", "Measured", "Met")
	for _, t := range tables {
		title := t.row.title
		for _, g := range t.row.targets {
			measured, verdict := g.judge(t)
			writeCells(w, title, g.text, measured, verdict)
			title = ""
		}
	}
}

func (t table) write(w io.Writer) {
	fmt.Fprintf(w, "\n### %s\n\n", t.row.title)
	headings := []string{"Contender"}
	for _, f := range t.row.figures {
		headings = append(headings, string(f))
	}
	writeHeadings(w, append(headings, "Runs")...)
	for _, r := range t.results {
		cells := []string{r.contender.name}
		for _, f := range t.row.figures {
			if v, ok := r.value(f); ok {
				cells = append(cells, number(v))
			} else {
				cells = append(cells, "-")
			}
		}
		writeCells(w, append(cells, strconv.Itoa(len(r.figures[t.row.figures[0]])))...)
	}
	for _, r := range t.results {
		if len(r.failures) > 0 {
			fmt.Fprintf(w, "\nFailed runs of %s: %d. The first: %.400s\n", r.contender.name, len(r.failures), r.failures[0])
		}
	}
}

func writeHeadings(w io.Writer, headings ...string) {
	writeCells(w, headings...)
	writeCells(w, slices.Repeat([]string{"---"}, len(headings))...)
}

func writeCells(w io.Writer, cells ...string) {
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}

// number keeps three digits of a small value, and the whole part of a large one.
func number(v float64) string {
	if math.Abs(v) < 100 {
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
	return count(int(math.Round(v)))
}

func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func hardware() string {
	var kib float64
	_, _ = fmt.Sscan(systemFact("/proc/meminfo", "MemTotal"), &kib) // only for display
	return fmt.Sprintf("%s, %d cores, %.0f GiB, Linux %s, %s", cmp.Or(systemFact("/proc/cpuinfo", "model name"), runtime.GOARCH),
		runtime.NumCPU(), kib/(1<<20), systemFact("/proc/sys/kernel/osrelease", ""), runtime.Version())
}

func loadAverage() string {
	lastMinute, _, _ := strings.Cut(systemFact("/proc/loadavg", ""), " ")
	return lastMinute
}

// systemFact gives the rest of the first line that starts with key.
func systemFact(file, key string) string {
	text, _ := os.ReadFile(file) // only for display
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			return strings.Trim(rest, " \t\n:")
		}
	}
	return ""
}
