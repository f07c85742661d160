// Command empty is the smallest reactor: the Go runtime and one export.
package main

func main() {}

//go:wasmexport nothing
func nothing() {}
