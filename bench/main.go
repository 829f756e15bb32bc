// Command bench drives a load agent through supermux, its peers and a bare pipe,
// checks what arrives, and prints the figures and targets as Markdown. It needs
// Linux, and npm for the peers. The method is in docs/performance.md.
//
//	go run ./bench [-rows stream,gate] [-contenders supermux,pipe] [-runs 5] [-scale 0.1]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/internal/testkit/pinned"
)

// programsVariable names a folder of programs that are already built. It is set for the copy of this
// program that runs in the network namespace.
const programsVariable = "SUPERMUX_BENCH_PROGRAMS"

type options struct {
	programs   programs
	rows       []row
	contenders []contender
	runs       int
	scale      float64
	sizes      sizes
	limit      time.Duration
	release    bool
}

func main() {
	o, err := parseFlags(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	os.Exit(prepareAndRun(o))
}

func parseFlags(args []string) (o options, err error) {
	rowName, contenderName := func(r row) string { return r.name }, func(c contender) string { return c.name }
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	rowNames := flags.String("rows", "", "the rows, or the starts of their names (default all): "+names(rows(o.sizes), rowName))
	contenderNames := flags.String("contenders", "", "likewise, the contenders: "+names(contenders, contenderName))
	flags.IntVar(&o.runs, "runs", 5, "runs of each row; idle, crowd and reattach make at most 3")
	flags.Float64Var(&o.scale, "scale", 1, "the share of the full amount of work, up to 1")
	flags.DurationVar(&o.limit, "limit", 4*time.Minute, "the time after which one run of one contender has failed")
	flags.BoolVar(&o.release, "release", false, "build as the release script does, and not as go install does")
	_ = flags.Parse(args) // it exits on an error
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag; choose rows with -rows", flags.Arg(0))
	case o.runs < 1 || o.limit <= 0:
		return o, errors.New("-runs and -limit must be more than 0")
	case !(o.scale > 0 && o.scale <= 1):
		return o, errors.New("-scale must be more than 0, and at most 1")
	}
	o.sizes = scaled(o.scale)
	o.contenders, err = choose(contenders, contenderName, *contenderNames)
	if err != nil {
		return o, err
	}
	o.rows, err = choose(rows(o.sizes), rowName, *rowNames)
	return o, err
}

func names[Item any](items []Item, name func(Item) string) string {
	var all []string
	for _, item := range items {
		all = append(all, name(item))
	}
	return strings.Join(all, ",")
}

// choose keeps the items whose names start with a word of the list.
func choose[Item any](items []Item, name func(Item) string, list string) ([]Item, error) {
	starts := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
	for _, start := range starts {
		if !slices.ContainsFunc(items, func(item Item) bool { return strings.HasPrefix(name(item), start) }) {
			return nil, fmt.Errorf("%q is not one of %s", start, names(items, name))
		}
	}
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool {
		return !slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name(item), start) })
	}), nil
}

func prepareAndRun(o options) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := adoptOrphans(); err != nil {
		return exitCode(err)
	}
	o.programs = programs(os.Getenv(programsVariable))
	if o.programs == "" {
		dir, err := os.MkdirTemp("", "bench-programs-")
		if err != nil {
			return exitCode(err)
		}
		defer os.RemoveAll(dir)
		o.programs = programs(dir)
		fmt.Fprintln(os.Stderr, "building supermux")
		if err := errors.Join(o.programs.build(ctx, o.release), os.Setenv(programsVariable, dir)); err != nil {
			return exitCode(err)
		}
	}
	if err := install(ctx, o.contenders); err != nil {
		return exitCode(err)
	}
	// Signals are passed on to the copy in the namespace, and its files are removed even if it crashes.
	context.AfterFunc(ctx, func() { signalAll(syscall.SIGTERM) })
	defer func() { exitCode(endAll()) }()
	return pinned.Isolated(func() int { return exitCode(run(ctx, o, os.Stdout, os.Stderr)) })
}

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "bench:", err)
	return 1
}

// run fails if supermux failed or lost anything. A missed target is only reported.
func run(ctx context.Context, o options, out, progress io.Writer) error {
	began, loadBefore := time.Now(), loadAverage()
	var tables []table
	for _, r := range o.rows {
		if t := measure(ctx, r, o, progress); len(t.results) > 0 && ctx.Err() == nil {
			tables = append(tables, t)
		}
	}
	if len(tables) == 0 && ctx.Err() == nil {
		return errors.New("none of those contenders can do any of those rows")
	}
	fmt.Fprintf(out, "%s. Load average %s before and %s after, in a run of %s.\nPeers: %s on Node %s, %s.\n\n", hardware(),
		loadBefore, loadAverage(), time.Since(began).Round(time.Second), acpxPackage, nodePackage.Version, sandboxPackage)
	if o.scale < 1 {
		fmt.Fprintf(out, "This run did %g of the full work, for which the targets are meant.\n\n", o.scale)
	}
	writeTargets(out, tables)
	err := context.Cause(ctx)
	for _, t := range tables {
		t.write(out)
		for _, r := range t.results {
			if r.contender.peer == "" && !r.flawless() {
				err = errors.Join(err, fmt.Errorf("%s failed or lost something in row %s", r.contender.name, t.row.name))
			}
		}
	}
	return err
}
