package admission

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

// quotaClients is how many clients' quotas are remembered, in about 20 MB. Past it, the client seen longest ago
// starts afresh.
const quotaClients = 100_000

// quotas is a token bucket for each client.
type quotas struct {
	limit  int
	rate   rate.Limit
	policy string

	mu      sync.Mutex
	buckets *simplelru.LRU[uint64, *bucket] // by hash, so that a long key costs no more than a short one
}

type bucket struct {
	*rate.Limiter
	credit int // requests allowed once the tokens have gone
}

// allowance is a client's quota after one request.
type allowance struct {
	granted   bool
	remaining int
	// reset is the time until the quota is whole again or, with none remaining, until one more request may go.
	reset seconds
}

func newQuotas(quota Quota) (*quotas, error) {
	perSecond := float64(quota.Limit) / quota.Window.Seconds()
	// The field counts in whole seconds, so a window with a fraction is restated at the same rate.
	window := math.Ceil(quota.Window.Seconds())
	buckets, err := simplelru.NewLRU[uint64, *bucket](quotaClients, nil)
	return &quotas{
		limit:   quota.Limit,
		rate:    rate.Limit(perSecond),
		policy:  fmt.Sprintf(`"client";q=%.0f;w=%.0f`, math.Floor(perSecond*window+1e-6), window),
		buckets: buckets,
	}, err
}

// spend takes a request from its client's quota: the shared one if that answers, and otherwise this process's own.
func (l *Limiter) spend(ctx context.Context, client string) allowance {
	if l.shared != nil {
		if reply, ok := l.shared.take(ctx, client); ok {
			if reply.granted {
				l.quotas.spend(client) // so that an outage does not begin with a full bucket
			}
			return l.quotas.allowance(reply.granted, reply.tokens)
		}
	}
	return l.quotas.spend(client)
}

func (q *quotas) spend(client string) allowance {
	key := maphash.String(keySeed, client)
	q.mu.Lock()
	defer q.mu.Unlock()
	b, known := q.buckets.Get(key)
	if !known {
		b = &bucket{Limiter: rate.NewLimiter(q.rate, q.limit)}
		q.buckets.Add(key, b)
	}
	now := time.Now()
	granted := b.AllowN(now, 1)
	if !granted && b.credit > 0 {
		granted, b.credit = true, b.credit-1
	}
	return q.allowance(granted, b.TokensAt(now))
}

func (q *quotas) allowance(granted bool, tokens float64) allowance {
	if tokens < 1 {
		return allowance{granted, 0, (1 - tokens) / float64(q.rate)}
	}
	return allowance{granted, int(tokens), (float64(q.limit) - tokens) / float64(q.rate)}
}

// credit allows a client more requests, and reports whether it was known.
func (q *quotas) credit(client string, count, most int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	b, known := q.buckets.Peek(maphash.String(keySeed, client))
	if known {
		b.credit = min(b.credit+count, most)
	}
	return known
}

// overQuota counts a request that its client's quota does not allow, and returns the level and the refusal. When
// observing there is no refusal.
func (c *core) overQuota(key routeKey, a allowance) (float64, verdict) {
	now := c.lock()
	if c.observe {
		c.wouldRefuse[ReasonQuota]++
		c.unlock()
		return 0, verdict{}
	}
	c.arrived++
	c.refused[ReasonQuota]++
	place := c.routes.enter(now, key)
	level := c.levelOf(now, place)
	place.leave()
	c.unlock()
	c.log.note(c, now)
	// A tenth more at most: the wait is this client's own, so it needs little spreading.
	return level, verdict{ReasonQuota, a.reset * (1 + rand.Float64()/10)}
}

// announce sets the fields of the IETF draft "RateLimit header fields for HTTP".
func (q *quotas) announce(header http.Header, a allowance) {
	header["Ratelimit-Policy"] = []string{q.policy}
	header["Ratelimit"] = []string{`"client";r=` + strconv.Itoa(a.remaining) + ";t=" + strconv.Itoa(int(math.Ceil(a.reset)))}
}
