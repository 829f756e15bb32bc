//go:build !linux

package main

import "errors"

func adoptOrphans() error { return errors.New("the benchmark reads /proc, and so needs Linux") }
