package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Style is what a server tells of its limiter. waitMs is 0 for a request that it has taken.
type Style func(now, waitMs Millis, quotas []Quota) Reply

func seconds(ms Millis) int { return int(math.Ceil(ms / 1000)) }

// Bare refuses with a status, and tells nothing.
func Bare(status int) Style {
	return func(_, waitMs Millis, _ []Quota) Reply {
		if waitMs == 0 {
			return Reply{Status: 200}
		}
		return Reply{Status: status}
	}
}

// RetryAfter states the wait, rounded up.
func RetryAfter(now, waitMs Millis, _ []Quota) Reply {
	r := Bare(429)(now, waitMs, nil)
	if waitMs > 0 {
		r.Fields = fmt.Sprintf("retry-after:%d\n", seconds(waitMs))
	}
	return r
}

// IETF also announces every quota, in the draft's fields.
func IETF(now, waitMs Millis, quotas []Quota) Reply {
	r := RetryAfter(now, waitMs, nil)
	for i, q := range quotas {
		r.Fields += fmt.Sprintf("ratelimit:\"p%d\";r=%.0f;t=%d\nratelimit-policy:\"p%[1]d\";q=%.0[4]f\n", i, q.Remaining, seconds(q.ResetMs), q.Limit)
	}
	return r
}

// Legacy announces only the tightest quota, with its reset in seconds since the epoch.
func Legacy(now, waitMs Millis, quotas []Quota) Reply {
	r := RetryAfter(now, waitMs, nil)
	q := slices.MinFunc(quotas, func(a, b Quota) int {
		return cmp.Or(cmp.Compare(a.Remaining, b.Remaining), cmp.Compare(b.ResetMs, a.ResetMs))
	})
	r.Fields += fmt.Sprintf("x-ratelimit-limit:%.0f\nx-ratelimit-remaining:%.0f\nx-ratelimit-reset:%d\ndate:@%d000\n",
		q.Limit, q.Remaining, seconds(EpochMs+now+q.ResetMs), int((EpochMs+now)/1000))
	return r
}

// Limited is a server behind a limiter.
func Limited(l Limiter, style Style) Server {
	return func(w *World, _ string) Reply {
		taken := l.Wait(w.Now) == 0
		heldMs, waitMs := l.Charge(w.Now, taken), 0.0
		if !taken {
			waitMs = max(l.Wait(w.Now), epsilonMs)
		}
		r := style(w.Now, waitMs, l.Quotas(w.Now))
		r.WorkMs = heldMs
		return r
	}
}

// Always gives one answer at once.
func Always(status int, fields string) Server {
	return func(*World, string) Reply { return Reply{Status: status, Fields: fields} }
}

// Working takes every request, in workMs.
func Working(workMs Millis) Server {
	return func(*World, string) Reply { return Reply{Status: 200, WorkMs: workMs} }
}

// Workers queues what its workers cannot take yet, as a browser does with six HTTP/1.1 connections.
func Workers(n int, workMs Millis) Server {
	freeAt := make([]Millis, n)
	return func(w *World, _ string) Reply {
		first := slices.Index(freeAt, slices.Min(freeAt))
		freeAt[first] = max(freeAt[first], w.Now) + workMs*(0.7+0.6*w.Random.Float64())
		return Reply{Status: 200, WorkMs: freeAt[first] - w.Now}
	}
}

// Under sends the paths that start with any of the prefixes to one server, and the rest to another.
func Under(inside, outside Server, prefixes ...string) Server {
	return func(w *World, path string) Reply {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			return inside(w, path)
		}
		return outside(w, path)
	}
}

// Until is one server before a time and another from then on.
func Until(at Millis, before, after Server) Server {
	return func(w *World, path string) Reply {
		if w.Now < at {
			return before(w, path)
		}
		return after(w, path)
	}
}
