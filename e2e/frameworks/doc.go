// Package frameworks runs admission with Gin, gRPC and Connect. It is a module of its own, so that Flyball's users do
// not get those as dependencies.
package frameworks
