// Package test holds the tests of the whole system, which use the SDK as a
// program does, and the fixtures of what earlier releases stored.
package test
