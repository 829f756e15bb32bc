// Command loadagent is the ACP agent that the benchmark drives. It only makes traffic.
package main

import "github.com/supermux-go/supermux/internal/testkit/load"

func main() { load.Main() }
