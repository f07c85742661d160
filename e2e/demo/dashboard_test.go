package demo

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/demoproc"
)

func TestTheDashboardFollowsOverloadAndAnOutage(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL+"/dashboard")
	p.await("#verdict", "^Healthy")

	setLab(t, d, `{"typists":100,"client":"plain","delayMs":200}`)
	p.await("#verdict", `^Shedding: .* refusing [1-9]`)
	p.await("#charts section:nth-child(2) dd", `^[1-9]`)
	setLab(t, d, `{"stopped":true,"bookings":30}`)
	p.await("#verdict", `^Growing: \d+ bookings held`)
	p.audit()
	setLab(t, d, `{"delayMs":400}`)
	p.await("#verdict", `^Draining: \d+ bookings? to go, about \d+ \w+ left`)
	setLab(t, d, `{}`)
	p.await("#verdict", "^Healthy")

	d.Kill()
	p.await("#verdict", "Reconnecting")
}

// The page is the demo's own. Its feed is one real event, repeated with the clock running fast.
func TestAnHourOfEventsInFlatMemory(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	stream, err := http.Get(d.URL + "/api/events")
	require.NoError(t, err)
	defer stream.Body.Close()
	line, err := bufio.NewReader(stream.Body).ReadString('\n')
	require.NoError(t, err)
	var sample map[string]any
	require.NoError(t, json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &sample))

	origin, err := url.Parse(d.URL)
	require.NoError(t, err)
	batches := make(chan string)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(origin))
	mux.HandleFunc("/api/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for batch := range batches {
			fmt.Fprint(w, batch)
			w.(http.Flusher).Flush()
		}
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	defer close(batches)

	p := open(t, server.URL+"/dashboard")
	var early float64
	for minute := 5; minute <= 70; minute += 5 {
		var batch strings.Builder
		for i := range 600 {
			sample["time"], sample["heapMiB"] = minute*60_000+i*500, minute*i%97
			sample["verdict"] = map[string]string{"state": "healthy", "sentence": fmt.Sprint(minute, " ", i)}
			event, err := json.Marshal(sample)
			require.NoError(t, err)
			fmt.Fprintf(&batch, "data: %s\n\n", event)
		}
		batches <- batch.String()
		p.await("#verdict", fmt.Sprintf("^%d 599$", minute))
		if minute == 10 {
			early = p.heap()
		}
	}
	growth := p.heap() - early
	t.Logf("the heap grew by %.0f bytes", growth)
	assert.Less(t, growth, 1e6, "keeping every event would take over 3 MB")
}
