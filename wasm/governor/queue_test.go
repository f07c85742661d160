package governor

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAQuotaForEachPathMakesFewQueues(t *testing.T) {
	const paths = 200
	g, most := New(Config{MaxQueue: paths, Concurrency: 2}), 0
	var sent []ID
	act := func() {
		for a, ok := g.Next(); ok; a, ok = g.Next() {
			switch a.Kind {
			case Start:
				sent = append(sent, a.Call)
			case Deliver:
				g.Release(a.Call, Read)
			}
		}
		most = max(most, g.scopes.last.queues.Size)
	}
	for range 2 {
		for i := range ID(paths) {
			g.Submit(&Request{ID: i + 1, Method: "GET", URL: fmt.Sprint("https://a/items/", i), TimeoutMs: Default, AttemptTimeoutMs: Default})
			act()
		}
		for i := range paths {
			g.Advance(g.now + 1)
			g.Finish(sent[i], &Outcome{Status: 200, Fields: "ratelimit:limit=100, remaining=99, reset=60"})
			act()
		}
		sent = nil
	}
	assert.LessOrEqual(t, most, 2*manyQueues)
}
