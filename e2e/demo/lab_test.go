package demo

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/demoproc"
)

type labState struct {
	Settings map[string]any
	Booked   int
}

var calm = map[string]any{"typists": 0.0, "client": "flyball", "bookings": 0.0, "delayMs": 0.0, "stopped": false, "admission": true}

// play runs a scenario to its end, and returns the figures that pattern finds in its conclusion.
func play(t *testing.T, scenario, pattern string) (d *demoproc.Demo, p page, figures []int) {
	d = demoproc.ForTest(t)
	p = open(t, d.URL+"/lab")
	p.click("#scenarios:enabled #" + scenario)
	conclusion := p.await("#story:is([data-state=done], [data-state=failed])", "(.+)")[0]
	t.Log(conclusion)
	match := regexp.MustCompile(pattern).FindStringSubmatch(conclusion)
	require.NotNil(t, match)
	for _, figure := range match[1:] {
		figures = append(figures, number(t, figure))
	}
	assert.Equal(t, calm, get[labState](t, d, "/api/lab").Settings, "it leaves the server as it found it")
	return d, p, figures
}

// counts returns one figure from each lane: plain, debounce and Flyball.
func (p page) counts(name string) (all []int) {
	for _, lane := range []string{"plain", "debounce", "flyball"} {
		all = append(all, number(p.t, p.text("#"+lane+" dd."+name)))
	}
	return all
}

func TestSlowDatabase(t *testing.T) {
	t.Parallel()
	_, p, figures := play(t, "slow", `showed (\d+) stale results?, the debounce (\d+) and Flyball (\d+)\. They sent (\d+), (\d+) and (\d+) requests`)
	assert.Positive(t, figures[0])
	assert.Zero(t, figures[2])
	assert.Equal(t, len("san diego")+len("portland"), figures[3], "a request for every key")
	p.await("#flyball .answer", `“portland” → Portland\s+current`)
	assert.Contains(t, p.text("#flyball flyball-devtools >> .state"), "cancelled")
	p.audit()
}

func TestOutageAndRecovery(t *testing.T) {
	t.Parallel()
	d, p, figures := play(t, "outage", `left with an error\. Flyball had its result .* took in (\d+) bookings, and none is left`)
	assert.Regexp(t, `^((failed|refused) \| ){2}current$`, p.text(".answer .badge")) // A loaded machine is a reason to refuse.
	assert.Equal(t, "“valencia” → Valencia", p.text("#flyball .text"))
	accepted := get[labState](t, d, "/api/lab").Booked
	assert.Positive(t, figures[0])
	assert.LessOrEqual(t, figures[0], accepted) // One may come before the page's count starts.
	eventually(t, "every accepted booking, once", func() bool {
		applied := 0
		for i := range 20 {
			applied += len(get[struct{ Bookings []any }](t, d, fmt.Sprint("/api/bookings?account=lab-", i)).Bookings)
		}
		return applied == accepted
	})
}

func TestBulkImport(t *testing.T) {
	t.Parallel()
	d, p, figures := play(t, "import", `Flyball imported (\d+) of 60 rows in .*, with (\d+) refusals?\. Plain fetch lost (\d+) rows?\. .* row (\d+)`)
	refusals := p.counts("refused")
	assert.Equal(t, []int{60, refusals[2], refusals[0]}, figures[:3])
	assert.Positive(t, figures[2])
	assert.Equal(t, refusals[0]+refusals[1]+refusals[2], metric(t, d, `admission_refused_total{name="import"`))
	// The paced client may have had rows in flight when it was stopped.
	assert.GreaterOrEqual(t, metric(t, d, `admission_completed_total{name="import"`), 60+(60-figures[2])+figures[3])
	assert.Equal(t, "60 of 60 rows | complete", p.text("#flyball .answer span"))
}

func TestControlsAndTyping(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL+"/lab")
	p.await("#verdict", "^Healthy")
	p.click("[name=admission]")
	p.keys("#typists", kb.ArrowRight)
	eventually(t, "the settings", func() bool {
		settings := get[labState](t, d, "/api/lab").Settings
		return settings["admission"] == false && settings["typists"] == 10.0
	})
	p.await("#crowd-report", `has sent [1-9]`)
	response, _ := send(t, d, http.MethodGet, "/api/search?q=a", "")
	assert.Empty(t, response.Header.Get("Backpressure"), "admission is off")

	p.keys("#q", "tromso") // Without admission, not even a loaded machine refuses a key.
	p.await(".answer .text", `^“\w+” → .*( \| “tromso” → Tromsø){2}$`)
	assert.Equal(t, 6, p.counts("requests")[0])

	setLab(t, d, `{"delayMs":70}`)
	p.await("[data-shows]", `^0 \| 0 \| 70$`)
}

func TestEmptyingTheBoxClearsTheLanes(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	setLab(t, d, `{"admission":false}`)
	p := open(t, d.URL+"/lab")
	const cleared = "Nothing to show |  | Nothing to show |  | Nothing to show | "
	p.keys("#q", "x")
	p.await(".answer .badge", `^current \| current \| current$`)
	p.keys("#q", kb.Backspace)
	assert.Equal(t, cleared, p.text(".answer span"))

	setLab(t, d, `{"admission":false,"delayMs":1000}`)
	p.keys("#q", "y"+kb.Backspace)
	p.await("#plain flyball-devtools >> li:last-child", `q=y200`)
	assert.Equal(t, cleared, p.text(".answer span"), "an answer that was on its way is dropped")

	p.keys("#q", "z")
	p.click("#reset")
	p.keys("#q", "z")
	p.await("#plain .text", "“z”")
}

func TestTheLabFollowsAnInputMethod(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	setLab(t, d, `{"admission":false}`)
	p := open(t, d.URL+"/lab")
	p.do(chromedp.Focus(chromedp.CSS("#q")))
	compose := func(text string) {
		end := int64(len([]rune(text)))
		command(p, input.ImeSetComposition, input.ImeSetCompositionParams{Text: text, SelectionStart: end, SelectionEnd: end})
	}
	compose("とう")
	assert.Equal(t, []int{0, 0}, p.counts("requests")[:2], "a reading is not searched for")
	compose("oslo")
	p.await(".answer .text", `^(“oslo” → Oslo( \| )?){3}$`) // Android's keyboards compose every word.
	command(p, input.InsertText, input.InsertTextParams{Text: "oslo"})
	assert.Equal(t, 1, p.counts("requests")[0], "the end of the composition is no new search")
}

func TestAStoppedDatabaseFailsRequestsEverywhere(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	setLab(t, d, `{"typists":20,"client":"plain","stopped":true}`)
	p := open(t, d.URL+"/lab")
	p.await("#crowd-report", ` 0% of .* [1-9][\d,]* failed`)
	eventually(t, "a key that is admitted", func() bool {
		p.keys("#q", "a")
		return p.await("#plain .badge", "^(failed|refused)$")[0] == "failed"
	})
	assert.Equal(t, 1, p.counts("failed")[0])
	p.await("#plain flyball-devtools >> li:last-child .state", `^failed \(503\)`)
	p.another(d.URL+"/dashboard").await("#charts section:nth-child(2) dl div", `Failed[1-9]`)
	assert.Positive(t, metric(t, d, `demo_requests_total{outcome="failed"`))
	assert.Zero(t, metric(t, d, `demo_requests_total{outcome="answered"`))
}

func TestTheLabCanBeOff(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t, "--lab=false")
	open(t, d.URL+"/lab").await("#off", "controls are off")
	response, _ := send(t, d, http.MethodPut, "/api/lab", `{"stopped":true}`)
	assert.Equal(t, http.StatusForbidden, response.StatusCode)
}
