package demo

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/demoproc"
)

// openLab opens the lab through a link, and waits until it has heard from the server.
func openLab(t *testing.T) (*relay, page) {
	front := newRelay(t, demoproc.ForTest(t))
	p := open(t, front.URL+"/lab")
	p.await("#verdict", "^Healthy")
	return front, p
}

func (front *relay) awaitSetting(t *testing.T, name string, value any) {
	t.Helper()
	eventually(t, name, func() bool { return get[labState](t, front.demo(), "/api/lab").Settings[name] == value })
}

func TestAnInterruptedScenarioSaysWhy(t *testing.T) {
	t.Parallel()
	front, p := openLab(t)
	start := func() {
		p.click("#crowd")
		p.await("#story", "^1 of 4")
		front.awaitSetting(t, "client", "mixed")
	}
	stopped := func(why string) {
		t.Helper()
		p.await("#story[data-state=failed]", "^The scenario stopped before its end. "+why)
		assert.NotRegexp(t, `\d`, p.text("#crowded td, #crowded p"), "nothing was measured")
		assert.Empty(t, p.text("[aria-pressed=true], #q:read-only"))
	}

	start()
	p.click("[name=admission]")
	stopped("The server’s settings were changed")
	front.awaitSetting(t, "admission", false)

	start()
	setLab(t, front.demo(), `{"delayMs":70}`)
	stopped("The server’s settings were changed")
	p.await("[data-shows]", `^0 \| 0 \| 70$`)

	start()
	thaw := front.freeze(t)
	stopped("The server stopped answering")
	thaw()
	front.awaitSetting(t, "typists", 0.0)
	p.await("#verdict", "^Healthy")

	start()
	front.demo().Kill()
	stopped("The server stopped answering")
	p.click("#slow")
	stopped("The server (stopped answering|did not answer)")
}

func TestResetAlwaysTakesEffect(t *testing.T) {
	t.Parallel()
	front, p := openLab(t)
	const stopThenReset = `document.querySelector("[name=stopped]").click(); document.querySelector("#reset").click();`
	normal := func() {
		t.Helper()
		eventually(t, "normal settings", func() bool { return maps.Equal(calm, get[labState](t, front.demo(), "/api/lab").Settings) })
		p.await("#verdict", "^Healthy")
		p.await("[name=stopped]:not(:checked)", ".")
	}

	setLab(t, front.demo(), `{"delayMs":70}`)
	p.await("[data-shows]", `70$`)
	p.run(stopThenReset)
	normal()

	// The server is out of reach for longer than the governor goes on trying.
	p.click("[name=stopped]")
	p.await("#verdict", "^The database is down")
	front.cut.Store(true)
	front.CloseClientConnections()
	p.await("#verdict", "^No word")
	p.run(stopThenReset)
	p.await("#story", "^That change was not made")
	front.cut.Store(false)
	normal()

	// It restarts with its database stopped again before the page is back in touch.
	front.demo().Kill()
	p.await("#verdict", "^No word")
	p.run(stopThenReset)
	restarted := demoproc.ForTest(t)
	setLab(t, restarted, `{"stopped":true,"delayMs":70}`)
	front.sendTo(restarted)
	normal()
}
