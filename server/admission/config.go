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
	// MaxQueue is the most requests that wait for a slot. Past it a request of lower rank makes room, or else the newcomer
	// is refused. Default: 10,000.
	MaxQueue int
	// MaxWait is the longest that a request waits for a slot. Under lasting overload waits are far shorter.
	// Default: ten times the usual latency, from 1 s (5 s for a limit that was learned) up to 10 s. While a route is on
	// trial, 30 s or more.
	MaxWait time.Duration

	// Classify gives a request its priority. Default: DefaultClassify.
	Classify func(*http.Request) Priority
	// ClientKey names who sent a request: an account, an API key, or RemoteIP. Under overload 80% of capacity is shared
	// out equally, and those who ask for more than their share are refused first. Default: the routes that share a
	// pool count as its clients.
	ClientKey func(*http.Request) string
	// Route names a request's kind, for an API whose paths do not, such as GraphQL. Default, and where it returns "":
	// the method and the path with its IDs collapsed. An ID is a segment that begins with a digit, or has one and is at
	// least eight characters long.
	Route func(*http.Request) string
	// Quota caps each client's rate, even on an idle server. Without ClientKey, all share one quota.
	// Default: none.
	Quota Quota

	// Observe holds nothing back, and estimates in Stats.WouldRefuse what would have been refused. With no trial to
	// prove it, a route that shows a growing queue counts as Limited; a queue for the CPUs is not estimated.
	// Responses carry the level but do not announce the quota. Close still refuses.
	Observe bool

	// Memory replaces the reading of live heap as a share of the memory limit (GOMEMLIMIT or the cgroup's). From
	// 0.8 less is admitted, and at 0.95 nothing.
	Memory func() float64
	// CPU replaces the reading of how long goroutines wait for a CPU, and is believed without a trial. From 10 ms a
	// share of arrivals is refused, the lowest priority first, and from 40 ms three quarters are.
	//
	// Both are called up to ten times a second, and must neither block nor call the Limiter.
	CPU func() time.Duration

	// Logger gets each change in the state of a route or of Quota.Store, and a summary of refusals at most every ten seconds.
	// Default: slog.Default().
	Logger *slog.Logger
}

// Quota lets one client send Limit requests at once, and Limit more in each Window. CORS preflights do not spend it:
// they have a quota of their own, which a browser does not run out of.
type Quota struct {
	Limit  int
	Window time.Duration
	// Store shares the quota among processes. Once it fails, answers nobody for 250 ms or keeps one request for 1 s, each
	// process keeps the quota by itself until the store is back. What is granted meanwhile is not charged afterwards.
	// Default: none, so each process has its own, for the 100,000 clients that it saw last.
	Store QuotaStore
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
