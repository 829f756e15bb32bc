// Package conformance holds one table of scenarios, which its tests play against each agent's real
// CLI through the public SDK. A scripted model on loopback stands in for the real one, and what
// counts is what happened on disk.
//
// A subtest is named SCENARIO/AGENT:
//
//	go test ./conformance -run 'Conformance//claude'
//	go test ./conformance -run 'Conformance/interrupt'
//
// docs/agents.md has the results, and says what a run needs.
package conformance
