package demo

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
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
	setLab(t, d, `{"stopped":true}`)
	p.await("#verdict", `^The database is down\.$`)
	setLab(t, d, `{"stopped":true,"bookings":30}`)
	p.await("#verdict", `^The database is down\..* held for it: \d{3}`)
	p.audit()
	setLab(t, d, `{"delayMs":400}`)
	p.await("#verdict", `^Draining: \d+ bookings? to go, about \d+ \w+ left`)
	setLab(t, d, `{}`)
	p.await("#verdict", "^Healthy")
}

func TestASteadyOverloadIsNeverDraining(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL+"/dashboard")
	setLab(t, d, `{"typists":60,"client":"plain","delayMs":400,"admission":false}`)
	eventually(t, "callers to have been giving up for a while", func() bool {
		sentence := p.text("#verdict")
		require.NotContains(t, sentence, "Draining")
		return regexp.MustCompile(`^(Stuck|Growing): \d+ requests overdue, and behind for [2-9]\d seconds\. Callers give up`).MatchString(sentence)
	})
}

// line is the memory chart's line, as "-" for each column of pixels that it crosses and " " for each that it skips.
func (p page) line() string {
	return browser.MustEval[string](p.t, p.Tab, `(() => {
		const canvas = document.querySelector("#charts section:nth-child(6) canvas");
		const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
		let columns = "";
		for (let x = 0; x < width; x++) {
			let drawn = false;
			for (let at = x * 4; at < data.length; at += width * 4) drawn ||= data[at + 3] > 100 && data[at + 1] - data[at] > 100;
			columns += drawn ? "-" : " ";
		}
		return columns.trim();
	})()`)
}

func TestTheDashboardShowsSilenceAsAGap(t *testing.T) {
	t.Parallel()
	front := newRelay(t, demoproc.ForTest(t))
	p := open(t, front.URL+"/dashboard")
	const heap = "#charts section:nth-child(6) dd"
	p.await(heap, `^\d`)
	eventually(t, "a line", func() bool { return len(p.line()) > 10 })

	thaw := front.freeze(t)
	p.await("#verdict", "^No word from the server")
	p.await(heap, "^–$")
	thaw()
	p.await("#verdict", "^Healthy")

	front.demo().Kill()
	p.await("#verdict", "^No word from the server")
	time.Sleep(2 * time.Second) // A gap of some pixels.
	front.sendTo(demoproc.ForTest(t))
	eventually(t, "a gap in the line", func() bool { return regexp.MustCompile(`^-+.* +-{10,}$`).MatchString(p.line()) })
}

func TestLinesBreakAtEveryRestartAndSilence(t *testing.T) {
	t.Parallel()
	p := openModule(t, "dashboard/history.ts")
	assert.Equal(t, "-- -- -", browser.MustEval[string](t, p.Tab, `{
		const samples = new History();
		for (const [started, time] of [[0, 0], [0, 500], [700, 700], [700, 1200], [700, 9000]]) samples.add({ started, time });
		samples.points().map(({ sample }) => sample ? "-" : " ").join("")
	}`))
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
	var newest atomic.Value
	newest.Store(line + "\n")
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(origin))
	mux.HandleFunc("/api/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for r.Context().Err() == nil {
			select {
			case batch := <-batches:
				fmt.Fprint(w, batch)
			case <-time.After(500 * time.Millisecond): // A page that hears nothing hangs up.
				fmt.Fprint(w, newest.Load())
			}
			w.(http.Flusher).Flush()
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	p := open(t, server.URL+"/dashboard")
	var early float64
	for minute := 5; minute <= 70; minute += 5 {
		var batch []string
		for i := range 600 {
			sample["time"], sample["heapMiB"] = minute*60_000+i*500, minute*i%97
			sample["verdict"] = map[string]string{"state": "healthy", "sentence": fmt.Sprint(minute, " ", i)}
			event, err := json.Marshal(sample)
			require.NoError(t, err)
			batch = append(batch, fmt.Sprintf("data: %s\n\n", event))
		}
		batches <- strings.Join(batch, "")
		newest.Store(batch[len(batch)-1])
		p.await("#verdict", fmt.Sprintf("^%d 599$", minute))
		if minute == 10 {
			early = p.heap()
		}
	}
	growth := p.heap() - early
	t.Logf("the heap grew by %.0f bytes", growth)
	assert.Less(t, growth, 1e6, "keeping every event would take over 3 MB")
}
