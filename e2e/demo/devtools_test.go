package demo

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

const inspector = "flyball-devtools >> "

// inspect opens a blank page with the element on a governor of one slot, and a fetch that answers as the URL says.
func inspect(t *testing.T) page {
	site, err := browser.Site()
	require.NoError(t, err)
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	p := open(t, server.URL)
	p.run(`
		const { createGovernor } = await import("flyball");
		const { defineDevtools } = await import("flyball/devtools");
		if (customElements.get("flyball-devtools")) throw new Error("defined by the import");
		const answer = async (input) => {
			const url = String(input.url ?? input);
			if (url.includes("hold")) await new Promise((resolve) => { window.release = resolve; });
			if (url.includes("download")) return new Response(new ReadableStream({ start(body) { window.download = body; } }));
			return url.includes("busy") ? new Response("", { status: 429, headers: { "Retry-After": "100" } }) : new Response();
		};
		window.governor = createGovernor({ concurrency: 1, tabs: false });
		window.call = (url, init) => governor.fetch(url, init).then((response) => response.text(), () => {});
		await governor.ready;
		window.fetch = answer; // with a fetch option, a call may pass a slot that has stalled for a second
		window.element = Object.assign(document.createElement("flyball-devtools"), { governor });
		document.body.append(element);
		defineDevtools();
		defineDevtools();`)
	return p
}

func (p page) run(statements string) {
	p.t.Helper()
	browser.MustEval[chromedp.Void](p.t, p.Tab, "(async () => {"+statements+"})()")
}

func TestDevtoolsSaysWhyEachCallWaits(t *testing.T) {
	t.Parallel()
	p := inspect(t)
	p.run(`
		call("/hold");
		call("/next?q=<img src=x>");
		call("/s?q=a", { latest: "s", debounce: 1e6 });
		call("/s?q=ab", { latest: "s", debounce: 1e6 });`)
	p.await(inspector+".state", `^in flight.*\| waiting for a slot.*\| cancelled unsent.*\| debouncing`)
	assert.Contains(t, p.text(inspector+".name"), "next?q=<img src=x>")
	assert.Empty(t, p.text(inspector+"img"))
	p.await(inspector+".scopes", "1 of 1 slots")

	p.run(`release(); call("/busy");`)
	p.await(inspector+".state", `^200.*\| 200.*\| retrying: `)
	p.await(inspector+".scopes", `/busy paused \d`)

	p.run(`element.remove(); document.body.append(element);`)
	p.await(inspector+".name", `^s\?q=ab \| busy$`)
}

func TestDevtoolsFollowsABodyToItsEnd(t *testing.T) {
	t.Parallel()
	p := inspect(t)
	p.run(`call("/v2/files/7/download?part=1"); call("/v2/tiles/12/654/1583.png");`)
	p.await(inspector+".state", `^in flight, reading.*\| waiting for a slot`)
	assert.Equal(t, "files/7/download?part=1 | 12/654/1583.png", p.text(inspector+".name"))
	assert.Contains(t, p.text(inspector+".waits"), "1 in flight")
	p.run(`download.close(); await governor.fetch("/unread"); await governor.run(() => {});`)
	p.await(inspector+".state", `^200[^|]*\| 200[^|]*\| 200[^|]*\| done[^|]*$`)
}

func TestDevtoolsAlwaysShowsTheNewestCall(t *testing.T) {
	t.Parallel()
	p := inspect(t)
	p.run(`call("/hold");`)
	for _, backlog := range []int{20, 1200} { // the second is more than it follows
		p.run(fmt.Sprintf(`for (let i = 0; i < %d; i++) call("/item/" + i); call("/click/%[1]d");`, backlog))
		p.await(inspector+".name", fmt.Sprintf(`^hold \| item/0 .*\| click/%d$`, backlog))
		p.await(inspector+"li:last-child .state", "^waiting for a slot")
	}
	p.run(`call("/urgent", { priority: "high" }); release();`)
	p.await(inspector+".waits", "Nothing waiting")
	p.await(inspector+"li", `urgent200`)
}

func TestDevtoolsStaysFlatAndGoesIdle(t *testing.T) {
	t.Parallel()
	p := inspect(t)
	const calls = `for (let batch = 0; batch < %d; batch++) {
		await Promise.all(Array.from({ length: 1200 }, (_, i) => call("/items?n=" + i + "x".repeat(500))));
		await new Promise((resolve) => setTimeout(resolve, 60));
	}`
	p.run(fmt.Sprintf(calls, 2))
	early := p.heap()
	p.run(fmt.Sprintf(calls, 6)) // Two calls a second for an hour.
	p.await(inspector+".waits", "Nothing waiting")
	growth := p.heap() - early
	t.Logf("the heap grew by %.0f bytes", growth)
	assert.Less(t, growth, 1.5e6, "keeping every call would take over 4 MB")

	eventually(t, "its timer to stop", func() bool {
		return browser.MustEval[bool](t, p.Tab, `new Promise((resolve) => {
			const id = setTimeout(() => resolve(setTimeout(() => {}) === id + 1), 300);
		})`)
	})
}
