package governor_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

var (
	apps      = flag.Int("apps", 400, "how many random apps to run beside bare fetch")
	firstSeed = flag.Int("seed", 0, "the seed of the first of them")
)

const (
	sessionMs = 300_000
	// latestMs is how much later than with fetch a call may reach a server. One that an outage meets in that time
	// may be lost whatever is done for it, since a POST cannot be sent again.
	latestMs = 1000
)

// fate is what the server does with a call, whoever sends it and when, outside an outage.
type fate struct {
	workMs        Millis
	broken, stray int // the status of every attempt, or of the first; 0 for none
}

type outage struct {
	from, to Millis
	prefix   string
	status   int
}

// session is a random app's visit to a random server with no rate limit.
type session struct {
	*rand.Rand
	w       *sim.World
	tab     *sim.Tab
	fates   map[*sim.Call]fate
	outages []outage

	brokenShare, strayShare float64
	statuses                []int
	made                    int
}

func draw[T any](s *session, from ...T) T { return from[s.IntN(len(from))] }

func newSession(seed int) *session {
	s := &session{Rand: rand.New(rand.NewPCG(uint64(seed), 9)), fates: map[*sim.Call]fate{}}
	s.w = sim.New(uint64(seed), draw(s, 4., 30, 120, 400), s.serve)
	s.w.Jitter, s.tab = 0, s.w.Open(Config{})
	s.brokenShare, s.strayShare = draw(s, 0, 0, .03, .15, .4), draw(s, 0, 0, .02, .1)
	s.statuses = draw(s, []int{503}, []int{502}, []int{429}, []int{NetworkError}, []int{429, 502, 503, 504, NetworkError})
	for range draw(s, 0, 0, 1, 3) {
		from := sessionMs * s.Float64()
		s.outages = append(s.outages, outage{from, from + draw(s, 300., 3000, 30_000, 200_000), draw(s, "/", "/", "/api/items"), draw(s, NetworkError, 502, 503)})
	}
	for range draw(s, 5, 30, 100) {
		s.w.After(sessionMs*s.Float64(), draw(s, s.click, s.click, s.click, s.screen, s.screen, s.report))
	}
	for range draw(s, 0, 0, 1, 2) {
		s.w.After(sessionMs*s.Float64(), s.job)
	}
	for at, gapMs := 0.0, draw(s, 2000., 15_000, sessionMs); at < sessionMs; at += gapMs {
		s.w.After(at, func() { s.call("/api/poll?n=%d", draw(s, 0., 0, 20_000)) })
	}
	return s
}

func (s *session) route() string {
	return draw(s, "/api/items/%d", "/api/items/%d", "/api/search?q=%d", "/graphql?n=%d", "/tiles/3/%d/7.png", "/api/page%d")
}

func (s *session) click()  { s.call(s.route(), draw(s, 0., 50, 500)) }
func (s *session) report() { s.burst(1+s.IntN(20), "/api/reports/%d", 10_000) }
func (s *session) job()    { s.burst(draw(s, 100, 400, 2000), s.route(), draw(s, 0., 50, 500)) }

func (s *session) screen() {
	workMs := draw(s, 0., 50, 500)
	for size := 2 + s.IntN(Screenful-1); size > 0; {
		part := 1 + s.IntN(size)
		s.burst(part, s.route(), workMs)
		size -= part
	}
}

func (s *session) burst(size int, pattern string, workMs Millis) {
	for range size {
		s.call(pattern, workMs)
	}
}

func (s *session) call(pattern string, workMs Millis) {
	f := fate{workMs: workMs * (0.5 + s.Float64())}
	if s.Float64() < s.brokenShare {
		f.broken = draw(s, s.statuses...)
	} else if s.Float64() < s.strayShare {
		f.stray = draw(s, 502, 503, NetworkError)
	}
	s.made++
	post := strings.HasPrefix(pattern, "/graphql") && s.made%2 == 0
	s.fates[s.tab.Get(fmt.Sprintf(pattern, s.made), func(r *Request) {
		if post {
			write("POST", 0)(r)
		}
	})] = f
}

// down returns the outage, if any, that a path is in at some time between two.
func (s *session) down(path string, from, to Millis) int {
	return slices.IndexFunc(s.outages, func(o outage) bool { return o.from <= to && from <= o.to && strings.HasPrefix(path, o.prefix) })
}

func (s *session) serve(w *sim.World, path string) sim.Reply {
	switch f, i := s.fates[w.Serving], s.down(path, w.Now, w.Now); {
	case i >= 0:
		return sim.Reply{Status: s.outages[i].status}
	case f.broken != 0:
		return sim.Reply{Status: f.broken}
	case f.stray != 0 && w.Serving.Attempts == 1:
		return sim.Reply{Status: f.stray}
	default:
		return sim.Reply{Status: 200, WorkMs: f.workMs}
	}
}

// around says what else was going on when a call was made.
func (s *session) around(c *sim.Call) (outstanding int, alone, failing bool) {
	alone = true
	for _, other := range s.tab.Calls[1:] {
		if other.MadeAt <= c.MadeAt+FirstAnswerMs && other.EndedAt >= c.MadeAt {
			outstanding++
		}
		if other != c && other.MadeAt < c.MadeAt+AloneMs && c.MadeAt < other.MadeAt+AloneMs || other.OK() && other.EndedAt <= c.MadeAt && c.MadeAt < other.EndedAt+AloneMs {
			alone = false
		}
		if (!other.OK() || other.Attempts > 1) && other.MadeAt <= c.EndedAt && other.EndedAt > c.MadeAt-latestMs {
			failing = true
		}
	}
	return outstanding, alone, failing
}

// check returns how a call did worse than it would have with fetch, or "".
func (s *session) check(c *sim.Call) string {
	f, latencyMs := s.fates[c], s.w.LatencyMs
	if !c.Ended {
		return "never settled"
	}
	if f.broken != 0 || f.stray != 0 || s.down(c.Path, c.MadeAt, c.MadeAt+latencyMs+latestMs) >= 0 {
		return ""
	}
	bareMs := latencyMs + f.workMs
	if c.OK() && c.TookMs() <= 1.25*bareMs+150 && c.TookMs() <= bareMs+latestMs {
		return ""
	}
	switch outstanding, alone, failing := s.around(c); {
	case !c.OK() && (outstanding <= Screenful || alone):
		return "lost"
	case !c.OK() && s.down(c.Path, c.EndedAt-latencyMs-latestMs, c.EndedAt) < 0:
		return "lost from a backlog while the server was up"
	case alone && c.TookMs() > bareMs+latestMs:
		return "made by itself, and over a second late"
	case outstanding <= Screenful && !failing && c.TookMs() > 1.25*bareMs+150:
		return "late, with nothing failing"
	}
	return ""
}

func TestNeverWorseThanFetch(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*apps; seed++ {
		s := newSession(seed)
		s.w.Run()
		for _, c := range s.tab.Calls[1:] {
			if harm := s.check(c); !assert.Empty(t, harm, "-seed %d -apps 1: %+v", seed, *c) {
				break
			}
		}
	}
}
