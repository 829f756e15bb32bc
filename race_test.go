//go:build race

package supermux_test

const raceDetector = true
