package limit_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

var changes = map[limit.Change]string{
	limit.Walled:    "a wall rises",
	limit.Recovered: "a probe passes, and the wall said nothing of a rate",
	limit.Searched:  "a probe passes the first wall",
	limit.Measured:  "a probe passes, which measures the rate",
	limit.Crowded:   "calls were refused only while others were being served",
	limit.Doubted:   "walls keep coming, so the pace is lifted as a test",
	limit.Confirmed: "that was refused at once, so the pace stands",
	limit.Random:    "slowing down was not helping",
	limit.Lifted:    "no wall has come",
	limit.Rested:    "demand paused before anything was proved",
}

// teller runs jobs through one limit, with six slots and three retries, and writes down what happens.
type teller struct {
	strings.Builder
	limit.Limit
	w               *sim.World
	waiting         []*limit.Attempt
	inFlight, made  int
	passed, refused int
	wakeAt          float64
}

func (s *teller) say(format string, args ...any) {
	counts := fmt.Sprintf("%d passed, %d turned back", s.passed, s.refused)
	fmt.Fprintf(s, "%8.2f s  %-29s %s\n", (s.w.Now-sim.StartMs)/1000, counts, fmt.Sprintf(format, args...))
	s.passed, s.refused = 0, 0
}

func (s *teller) job(size int) {
	s.say("%d calls are made", size)
	for range size {
		s.made++
		s.waiting = append(s.waiting, &limit.Attempt{Call: uint64(s.made), Demand: limit.Demand{MadeAt: s.w.Now}})
	}
	s.dispatch()
}

func (s *teller) dispatch() {
	for len(s.waiting) > 0 && s.inFlight < 6 {
		next, untried := 0, slices.IndexFunc(s.waiting, func(f *limit.Attempt) bool { return f.Failures == 0 })
		if untried >= 0 && s.WantsUntried(limit.Backlog) {
			next = untried
		}
		f := s.waiting[next]
		f.Waiting, f.Untried = len(s.waiting), untried >= 0
		if at, _ := s.OpensAt(&f.Demand, s.w.Now); at > s.w.Now {
			if at != s.wakeAt {
				s.wakeAt = at
				s.w.After(at-s.w.Now+0.5, s.dispatch)
			}
			return
		}
		s.waiting = slices.Delete(s.waiting, next, next+1)
		s.inFlight++
		f.SentAt = s.w.Now
		s.Sent(f)
		s.w.Send(&sim.Call{Path: fmt.Sprint("/items/", f.Call)}, func(r sim.Reply) { s.answer(f, r) })
	}
}

func (s *teller) answer(f *limit.Attempt, r sim.Reply) {
	s.inFlight--
	a := &limit.Answer{Hints: hint.Parse(r.Fields, sim.EpochMs+s.w.Now)}
	a.Result = map[int]limit.Result{429: limit.Refused, 503: limit.Unavailable, 502: limit.Failed}[r.Status]
	s.Answered(f, a, 0.5, s.w.Now)
	if !a.Result.Bad() {
		s.passed++
	} else if s.refused++; f.Failures < 3 || s.Blames(f) || s.Excuses(f, a.Result, f.Failures-3) {
		f.Failures, f.Previous = f.Failures+1, a.Result
		s.waiting = slices.Insert(s.waiting, 0, f)
	}
	if s.Change == limit.Walled {
		s.say("%s", changes[s.Change])
	} else if s.Change != limit.Unchanged {
		s.say("%s: %s", changes[s.Change], s.Describe())
	}
	if s.Change = limit.Unchanged; len(s.waiting)+s.inFlight == 0 {
		s.say("the job ends")
	}
	s.dispatch()
}

type story struct {
	file, premise string
	calls         int
	latencyMs     float64
	server        sim.Server
}

func stories() []story {
	window := func(calls, ms float64, style sim.Style) sim.Server {
		return sim.Limited(&sim.Window{Limit: calls, Ms: ms}, style)
	}
	bucket := func(perSecond, burst float64, style sim.Style) sim.Server {
		return sim.Limited(&sim.Bucket{PerSecond: perSecond, Burst: burst}, style)
	}
	chance := func(share float64, style sim.Style) sim.Server {
		return func(w *sim.World, _ string) sim.Reply {
			if w.Random.Float64() < share {
				return style(w.Now, 1000, nil)
			}
			return sim.Reply{Status: 200}
		}
	}
	broken := func(style sim.Style) sim.Server {
		return func(w *sim.World, path string) sim.Reply {
			if strings.ContainsAny(path[len(path)-1:], "123") {
				return style(w.Now, 1000, nil)
			}
			return sim.Reply{Status: 200}
		}
	}
	hidden, works := sim.Bare(429), sim.Working(0)
	return []story{
		{"hidden-window", "20 calls every 2 s, refused with a bare 429", 200, 10, window(20, 2000, hidden)},
		{"odd-window", "40 calls every 7.3 s, refused with a bare 429", 400, 10, window(40, 7300, hidden)},
		{"small-window", "5 calls every 10 s, refused with Retry-After", 60, 10, window(5, 10_000, sim.RetryAfter)},
		{"hidden-bucket", "10 calls a second after a burst of 20, refused with a bare 503", 2000, 10, bucket(10, 20, sim.Bare(503))},
		{"fast-bucket", "80 calls a second after a burst of 10, refused with Retry-After", 3000, 20, bucket(80, 10, sim.RetryAfter)},
		{"slow-bucket", "A call every 2 s with no burst, refused with a bare 429", 60, 60, bucket(0.5, 1, hidden)},
		{"connections", "Two calls at once, of 400 ms each", 200, 10,
			sim.Limited(&sim.Connections{Limit: 2, WorkMs: 400, Random: rand.New(rand.NewPCG(1, 2))}, hidden)},
		{"ban", "40 calls a second after a burst of 60, and a minute's ban after 5 refusals", 2000, 20,
			sim.Limited(&sim.Ban{Limiter: &sim.Bucket{PerSecond: 40, Burst: 60}, Strikes: 5, Ms: 60_000}, hidden)},
		{"lifted", "10 calls a second, until the limit is removed after 10 s", 3000, 10, sim.Until(11_000, bucket(10, 1, hidden), works)},
		{"lifted-early", "20 calls every 2 s, until the limit is removed after 1 s", 300, 10, sim.Until(2000, window(20, 2000, hidden), works)},
		{"rested", "20 calls every 2 s, and too short a job to prove it", 25, 10, window(20, 2000, hidden)},
		{"lowered", "20 calls a second, which falls to 2 after 20 s", 500, 10, sim.Until(21_000, bucket(20, 1, hidden), bucket(2, 1, hidden))},
		{"outage", "No limit, and 20 s of 502s", 300, 10, sim.Until(1200, works, sim.Until(21_200, sim.Always(502, ""), works))},
		{"chance", "No limit, and one request in five gets a bare 429", 600, 10, chance(0.2, hidden)},
		{"broken", "No limit, and three requests in every ten always get a bare 429", 300, 10, broken(hidden)},
		{"broken-with-a-wait", "No limit, and three requests in every ten always get Retry-After", 60, 10, broken(sim.RetryAfter)},
		{"announced-window", "20 calls every 2 s, announced", 200, 10, window(20, 2000, sim.IETF)},
		{"announced-epoch", "20 calls every 2 s, announced with a reset in seconds since the epoch", 200, 10, window(20, 2000, sim.Legacy)},
		{"announced-bucket", "A bucket of 100 that refills at 0.5 a second, whose reset is when it is full", 300, 10, bucket(0.5, 100, sim.IETF)},
		{"announced-quick-bucket", "A bucket of 10 that refills at 80 a second, with resets in whole seconds", 2000, 10, bucket(80, 10, sim.IETF)},
		{"announced-no-burst", "50 calls a second with no burst, with resets in whole seconds", 1000, 10, bucket(50, 1, sim.IETF)},
	}
}

func TestStories(t *testing.T) {
	for _, story := range stories() {
		t.Run(story.file, func(t *testing.T) {
			s := &teller{w: sim.New(1, story.latencyMs, story.server), Limit: limit.New(0, sim.StartMs, 0)}
			fmt.Fprintf(s, "%s. A round trip takes %g ms.\nEach line counts the answers since the one before.\n\n", story.premise, story.latencyMs)
			s.job(story.calls)
			s.w.Run()
			if story.file == "rested" {
				s.w.RunFor(5000)
				s.say("one call is made by itself")
				s.waiting = []*limit.Attempt{{Demand: limit.Demand{MadeAt: s.w.Now, Standing: limit.Alone}}}
				s.dispatch()
				s.w.Run()
			}
			path := filepath.Join("testdata", story.file+".txt")
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(s.String()), 0o600))
			}
			told, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(told), s.String(), "if the new story is the better one, run with -update")
		})
	}
}
