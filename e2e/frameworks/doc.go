// Package frameworks runs admission with Gin, gRPC and Connect, and holds the interceptor that docs/go-api.md links to.
// It is a module of its own, so that Flyball's users do not get those as dependencies.
package frameworks
