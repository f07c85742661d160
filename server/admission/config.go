package admission

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"
)

// Config adjusts a Limiter. The zero Config is right for most services.
type Config struct {
	// MaxLimit is the most requests at once, not counting streams and those inside a Bulkhead. Default: 10,000.
	MaxLimit int
	// MaxQueue is the most requests that wait for a slot. Default: 10,000.
	MaxQueue int
	// MaxWait is the longest that a request waits for a slot. Under lasting overload waits are far shorter.
	// Default: 1 s, or ten times the usual latency if that is more, up to 10 s; 3 s until a request has ended.
	MaxWait time.Duration

	// Classify gives a request its priority. CORS preflights are always Exempt. Default: DefaultClassify.
	Classify func(*http.Request) Priority
	// ClientKey names who sent a request: an account, an API key, or RemoteIP. Under overload the clients that ask
	// for the most are refused first. Default: all requests count as one client.
	ClientKey func(*http.Request) string
	// Quota caps each client's rate, even on an idle server. Without ClientKey, all share one quota.
	// Default: none.
	Quota Quota

	// Memory replaces the reading of live heap as a share of the memory limit (GOMEMLIMIT or the cgroup's). From
	// 0.8 less is admitted, and at 0.95 nothing.
	Memory func() float64
	// CPU replaces the reading of how long goroutines wait for a CPU. From 10 ms less is admitted.
	//
	// Both are called up to ten times a second, and must neither block nor call the Limiter.
	CPU func() time.Duration

	// Logger gets a summary of refusals, at most every ten seconds. Default: slog.Default().
	Logger *slog.Logger
}

// Quota lets one client send Limit requests at once, and Limit more in each Window.
type Quota struct {
	Limit  int
	Window time.Duration
}

const (
	defaultMaxLimit = 10_000
	defaultMaxQueue = 10_000
)

// complete checks c and fills in its defaults.
func (c Config) complete() (Config, error) {
	err := errors.Join(
		atLeast("Config.MaxLimit", c.MaxLimit, 0),
		atLeast("Config.MaxQueue", c.MaxQueue, 0),
		atLeast("Config.MaxWait", c.MaxWait, 0))
	if c.Quota != (Quota{}) {
		err = errors.Join(err,
			atLeast("Config.Quota.Limit", c.Quota.Limit, 1),
			atLeast("Config.Quota.Window", c.Quota.Window, time.Millisecond))
	}
	c.MaxLimit = cmp.Or(c.MaxLimit, defaultMaxLimit)
	c.MaxQueue = cmp.Or(c.MaxQueue, defaultMaxQueue)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Classify == nil {
		c.Classify = DefaultClassify
	}
	return c, err
}

func atLeast[T int | time.Duration](name string, got, least T) error {
	if got < least {
		return fmt.Errorf("admission: %s must be at least %v, got %v", name, least, got)
	}
	return nil
}
