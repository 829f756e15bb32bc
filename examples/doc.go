// Package examples has runnable programs in its folders, and the tests that run them.
package examples
