package governor_test

import (
	"fmt"
	"math"
	"strings"

	. "github.com/flyball/flyball/wasm/governor"
)

// verdict is a limiter's decision on one request.
type verdict struct {
	allowed          bool
	limit, remaining int
	// resetMs is the time until the quota is whole; retryMs, until one more request would be allowed.
	resetMs, retryMs Millis
}

type limiter func(now Millis) verdict

// fixedWindow starts each window at its first request, as express-rate-limit does, or else on the clock.
func fixedWindow(limit int, windowMs Millis, onTheClock bool) limiter {
	used, endsAt := 0, 0.0
	return func(now Millis) verdict {
		if now >= endsAt {
			used, endsAt = 0, now+windowMs
			if onTheClock {
				endsAt = (math.Floor(now/windowMs) + 1) * windowMs
			}
		}
		used++
		return verdict{used <= limit, limit, max(limit-used, 0), endsAt - now, endsAt - now}
	}
}

// tokenBucket with a size of 1 is nginx's limit_req without burst.
func tokenBucket(perSecond float64, size int) limiter {
	tokens, at := float64(size), 0.0
	return func(now Millis) verdict {
		tokens, at = min(float64(size), tokens+(now-at)*perSecond/1000), now
		allowed := tokens >= 1
		if allowed {
			tokens--
		}
		return verdict{allowed, size, int(tokens), (float64(size) - tokens) * 1000 / perSecond, max(0, 1-tokens) * 1000 / perSecond}
	}
}

func slidingWindow(limit int, windowMs Millis) limiter {
	var log []Millis
	return func(now Millis) verdict {
		for len(log) > 0 && log[0]+windowMs <= now {
			log = log[1:]
		}
		allowed := len(log) < limit
		if allowed {
			log = append(log, now)
		}
		return verdict{allowed, limit, limit - len(log), log[0] + windowMs - now, log[0] + windowMs - now}
	}
}

// A style turns a verdict into a response.
type style func(v verdict, now Millis) reply

func seconds(ms Millis) int { return int(math.Ceil(ms / 1000)) }

func bare(status int) style {
	return func(v verdict, _ Millis) reply {
		if v.allowed {
			return reply{status: 200}
		}
		return reply{status: status}
	}
}

func retryAfter(v verdict, now Millis) reply {
	r := bare(429)(v, now)
	if !v.allowed {
		r.fields = fmt.Sprintf("retry-after:%d\n", seconds(v.retryMs))
	}
	return r
}

func ietf(v verdict, now Millis) reply {
	r := retryAfter(v, now)
	r.fields += fmt.Sprintf("ratelimit:\"a\";r=%d;t=%d\nratelimit-policy:\"a\";q=%d", v.remaining, seconds(v.resetMs), v.limit)
	return r
}

// roundedDown announces resets that are up to a second early.
func roundedDown(v verdict, now Millis) reply {
	r := bare(429)(v, now)
	r.fields = fmt.Sprintf("ratelimit:limit=%d, remaining=%d, reset=%d", v.limit, v.remaining, int(v.resetMs/1000))
	return r
}

func legacy(v verdict, now Millis) reply {
	r := retryAfter(v, now)
	r.fields += fmt.Sprintf("x-ratelimit-limit:%d\nx-ratelimit-remaining:%d\nx-ratelimit-reset:%d\ndate:@%d000",
		v.limit, v.remaining, seconds(epochMs+now+v.resetMs), int((epochMs+now)/1000))
	return r
}

func limited(l limiter, s style) server {
	return func(w *world, _ string) reply { return s(l(w.now), w.now) }
}

func always(status int, fields string) server {
	return func(*world, string) reply { return reply{status: status, fields: fields} }
}

// working takes every request, in workMs.
func working(workMs Millis) server {
	return func(*world, string) reply { return reply{status: 200, workMs: workMs} }
}

// connections refuses past limit requests at once, each of which takes about workMs.
func connections(limit int, workMs Millis, status int) server {
	open := 0
	return func(w *world, _ string) reply {
		if open >= limit {
			return reply{status: status}
		}
		open++
		tookMs := workMs * (0.5 + w.random.Float64())
		w.after(tookMs, func() { open-- })
		return reply{status: 200, workMs: tookMs}
	}
}

// workers queues what its workers cannot take yet, as a browser does with six HTTP/1.1 connections.
func workers(n int, workMs Millis) server {
	freeAt := make([]Millis, n)
	return func(w *world, _ string) reply {
		first := 0
		for i := range freeAt {
			if freeAt[i] < freeAt[first] {
				first = i
			}
		}
		freeAt[first] = max(freeAt[first], w.now) + workMs*(0.7+0.6*w.random.Float64())
		return reply{status: 200, workMs: freeAt[first] - w.now}
	}
}

// under sends the paths that start with any of the prefixes to one server, and the rest to another.
func under(inside, outside server, prefixes ...string) server {
	return func(w *world, path string) reply {
		for _, prefix := range prefixes {
			if strings.HasPrefix(path, prefix) {
				return inside(w, path)
			}
		}
		return outside(w, path)
	}
}

// until is one server before a time and another from then on.
func until(at Millis, before, after server) server {
	return func(w *world, path string) reply {
		if w.now < at {
			return before(w, path)
		}
		return after(w, path)
	}
}
