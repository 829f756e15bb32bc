package main

import (
	"context"
	"fmt"
	"math"
	"time"
)

// figure is a column's heading.
type figure string

const (
	rate         figure = "Delivered per second"
	elapsed      figure = "ms"
	withStart    figure = "ms from start-up to the turn's end"
	allCPU       figure = "CPU ms, with start-up and agent"
	allFaults    figure = "Page faults"
	allSwitches  figure = "Context switches"
	manyFaults   figure = "Page faults per chunk, many"
	manySwitches figure = "Context switches per chunk, many"
	lost         figure = "Lost, worst run"
	tripP50      figure = "p50 µs"
	tripP99      figure = "p99 µs"
	newHome      figure = "ms, new home"
	usedHome     figure = "ms, used home"
	idlePSS      figure = "MiB PSS"
	furtherPSS   figure = "MiB for each further session"
	fewP99       figure = "p99 ms, few"
	manyP99      figure = "p99 ms, many"
	fewCPU       figure = "CPU µs per chunk, few"
	manyCPU      figure = "CPU µs per chunk, many"
	fewPSS       figure = "MiB per session, few"
	manyPSS      figure = "MiB per session, many"
	listed       figure = "ms until listed"
	answered     figure = "ms until each has done a turn"
	afterStop    figure = "ms after a stop"
	afterKill    figure = "ms after kill -9"
)

// sizes is the amount of work in each row.
type sizes struct {
	chunks, tools, asks, idle, few, many, beats, reattached, stored int
	// settle is the wait before memory is read, and before a crowd streams.
	settle time.Duration
}

func scaled(scale float64) sizes {
	of := func(full float64) int { return max(2, int(math.Round(full*scale))) }
	return sizes{
		chunks: of(100_000), tools: of(20_000), asks: of(2000), idle: of(20), few: of(50), many: of(500), beats: of(60),
		reattached: of(100), stored: of(1_000_000), settle: time.Duration(of(1000)) * time.Millisecond,
	}
}

// row is one kind of work.
type row struct {
	name, title string
	// contenders are those that can do it. The targets are about the first.
	contenders []string
	// maxRuns, if set, holds a slow row to fewer trials than were asked for.
	maxRuns int
	// once lists the contenders that get a single trial, to save time, because no target depends on them.
	once    []string
	measure func(context.Context, *trial) error
	figures []figure
	targets []target
}

// linear is the factor by which one chunk or session may cost more in a large run than in a small one.
const linear = 1.25

func rows(n sizes) []row {
	// acpx's library starts more slowly than its command, and is far slower with many tool calls.
	commands := []string{ourCommand, acpxExec, sandboxAgent, pipe}
	withCost := func(figures ...figure) []figure { return append(figures, allCPU, allFaults, allSwitches) }
	burst := append(withCost(rate, elapsed, withStart), lost)
	return []row{{
		name: "stream", title: fmt.Sprintf("%s chunks of %d bytes", count(n.chunks), chunkSize),
		contenders: append(commands, acpxEmbedded), measure: measureStream, figures: burst,
		targets: []target{
			{text: "at least 12 times the fastest peer's rate", figure: rate, bound: 12, against: anyPeer},
			{text: "the whole command in an eighth of the fastest peer's time", figure: withStart, bound: 1.0 / 8, against: anyPeer},
			noneLost,
		},
	}, {
		name: "tools", title: count(n.tools) + " tool calls",
		contenders: commands, measure: measureTools, figures: burst,
		targets: []target{{text: "no slower than the fastest peer that loses none", figure: rate, bound: 1, against: losslessPeer}, noneLost},
	}, {
		name: "gate", title: "Round trip of a request decided by policy, of " + count(n.asks),
		contenders: []string{ourCommand, acpxExec, acpxEmbedded, pipe}, measure: measureAsks(false), figures: withCost(tripP50, tripP99),
		targets: []target{
			{text: "p50 at most half of acpx's", figure: tripP50, bound: 0.5, against: peerNamed("acpx")},
			{text: "p99 at most half of acpx's", figure: tripP99, bound: 0.5, against: peerNamed("acpx")},
		},
	}, {
		name: "subscriber", title: "Round trip of a request answered by a subscriber, of " + count(n.asks),
		contenders: []string{ourClient, ourEmbedded, acpxEmbedded, sandboxAgent, pipe}, measure: measureAsks(true), figures: withCost(tripP50, tripP99),
		targets: []target{{text: "p50 at most 1.5 times sandbox-agent's", figure: tripP50, bound: 1.5, against: peerNamed(sandboxAgent)}},
	}, {
		name: "cold", title: "From no process to the end of a one-chunk turn",
		contenders: commands, measure: measureCold, figures: withCost(newHome, usedHome),
		targets: []target{
			{text: "at most 0.7 of sandbox-agent's, in a new home", figure: newHome, bound: 0.7, against: peerNamed(sandboxAgent)},
			{text: "the same, in a used home", figure: usedHome, bound: 0.7, against: peerNamed(sandboxAgent)},
		},
	}, {
		name: "safeguards", title: "The same with checkpoints, and with the sandbox",
		contenders: []string{ourCommand, ourCheckpoints, ourSandbox}, measure: measureCold, figures: withCost(newHome, usedHome),
	}, {
		name: "idle", title: count(n.idle) + " idle sessions", maxRuns: 3, once: []string{acpxEmbedded},
		contenders: []string{ourClient, acpxEmbedded, sandboxAgent}, measure: measureIdle, figures: []figure{idlePSS, furtherPSS},
		targets: []target{
			{text: "at most 48 MiB PSS", figure: idlePSS, bound: 48},
			{text: "at most 1.5 MiB for each further session", figure: furtherPSS, bound: 1.5},
		},
	}, {
		name: "crowd", title: fmt.Sprintf("Few (%d) and many (%d) sessions, each at 20 chunks a second", n.few, n.many), maxRuns: 3,
		contenders: []string{ourClient, acpxEmbedded, sandboxAgent, pipe}, once: []string{acpxEmbedded, pipe}, measure: measureCrowd,
		figures: []figure{fewP99, manyP99, fewCPU, manyCPU, manyFaults, manySwitches, fewPSS, manyPSS, lost},
		targets: []target{
			noneLost,
			{text: "p99 delivery no later than sandbox-agent's", figure: manyP99, bound: 1, against: peerNamed(sandboxAgent)},
			{text: fmt.Sprintf("linear CPU: a chunk costs at most %g times as much among many", linear), figure: manyCPU, bound: linear, against: own(fewCPU)},
			{text: "linear memory: the same for a session", figure: manyPSS, bound: linear, against: own(fewPSS)},
		},
	}, {
		name: "reattach", title: "Re-attaching " + count(n.reattached) + " sessions after kill -9", maxRuns: 3,
		contenders: []string{ourClient}, measure: measureReattach, figures: []figure{listed, answered},
		targets: []target{{text: "reported", figure: answered, bound: unbounded}},
	}, {
		name: "store", title: "Start-up with " + count(n.stored) + " stored events, to the end of a one-chunk turn", maxRuns: 1,
		contenders: []string{ourClient}, measure: measureStore, figures: []figure{afterStop, afterKill, lost},
		targets: []target{{text: "within 200 ms", figure: afterStop, bound: 200}, {text: "reported", figure: afterKill, bound: unbounded}, noneLost},
	}}
}
