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

// localQuota is a token bucket for each client, in this process.
type localQuota struct {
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

// balance is a client's quota after one request.
type balance struct {
	spent     bool // there was none left for it
	remaining int
	// reset is the time until the quota is whole again or, with none remaining, until one more request may go.
	reset seconds
}

// refusal adds a tenth to the wait at most: it is this client's own, so it needs little spreading.
func (b balance) refusal() Refusal {
	return Refusal{Reason: ReasonQuota, RetryAfter: duration(b.reset * (1 + rand.Float64()/10))}
}

func newLocalQuota(quota Quota) *localQuota {
	perSecond := float64(quota.Limit) / quota.Window.Seconds()
	// The field counts in whole seconds, so a window with a fraction is restated at the same rate.
	window := math.Ceil(quota.Window.Seconds())
	buckets, _ := simplelru.NewLRU[uint64, *bucket](quotaClients, nil) // It fails only for a size under 1.
	return &localQuota{
		limit:   quota.Limit,
		rate:    rate.Limit(perSecond),
		policy:  fmt.Sprintf(`"client";q=%.0f;w=%.0f`, math.Floor(perSecond*window+1e-6), window),
		buckets: buckets,
	}
}

// spend takes a request from its client's quota: the shared one if that answers, and otherwise this process's own.
func (l *Limiter) spend(ctx context.Context, client string) balance {
	if l.shared != nil {
		if reply, ok := l.shared.take(ctx, client); ok {
			if reply.granted {
				l.quota.spend(client) // so that an outage does not begin with a full bucket
			}
			return l.quota.balance(reply.granted, reply.tokens)
		}
	}
	return l.quota.spend(client)
}

func (q *localQuota) spend(client string) balance {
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
	return q.balance(granted, b.TokensAt(now))
}

func (q *localQuota) balance(granted bool, tokens float64) balance {
	if tokens < 1 {
		return balance{!granted, 0, (1 - tokens) / float64(q.rate)}
	}
	return balance{!granted, int(tokens), (float64(q.limit) - tokens) / float64(q.rate)}
}

// credit allows a client more requests, and reports whether it was known.
func (q *localQuota) credit(client string, count, most int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	b, known := q.buckets.Peek(maphash.String(keySeed, client))
	if known {
		b.credit = min(b.credit+count, most)
	}
	return known
}

// announce sets the fields of the IETF draft "RateLimit header fields for HTTP".
func (q *localQuota) announce(header http.Header, b balance) {
	header["Ratelimit-Policy"] = []string{q.policy}
	header["Ratelimit"] = []string{`"client";r=` + strconv.Itoa(b.remaining) + ";t=" + strconv.Itoa(int(math.Ceil(b.reset)))}
}
