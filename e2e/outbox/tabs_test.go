package outbox_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWriteMadeOfflineGoesWhenTheNetworkReturns(t *testing.T) {
	a := newApp(t)
	a.needsChromium("go offline")
	tab := a.visit(`await open({ retry: true }).ready; await outbox()`)
	tab.setOffline(true)
	tab.run(`let failures = 0; governor.trace((event) => failures += event === "answered"); write("one"); await until(() => failures)`)
	tab.setOffline(false)
	a.next("one").reply(200)
	tab.expect("200 one", `told.one`)
}

func TestTwoTabsSendEachEntryOnce(t *testing.T) {
	const count = 100
	a := newApp(t)
	a.leaveBehind(``, fmt.Sprintf(`for (let i = 0; i < %d; i++) write(String(i))`, count), count)
	first, second := a.visit(``), a.visit(`new BroadcastChannel("go").onmessage = () => open()`)
	first.run(`new BroadcastChannel("go").postMessage(0); open()`)
	seen := map[string]bool{}
	for range count {
		seen[a.any().reply(200).body] = true
	}
	assert.Len(t, seen, count)
	first.run(`await untilListed()`)
	second.run(`await until(() => globalThis.governor)`)
	second.quiet()
	assert.InDelta(t, count, first.eval(`return outcomes.length`).(float64)+second.eval(`return outcomes.length`).(float64), 0)
}

func TestOrderAndChangesReachOtherTabs(t *testing.T) {
	a := newApp(t)
	a.plainHTTP()
	second := a.visit(`open(); globalThis.changes = 0; (await outbox()).subscribe(() => changes++)`)
	first := a.visit(`open(); write("1", { serial: "s" })`)
	inFlight := a.next("1")
	second.run(`await until(() => changes); write("2", { serial: "s" }); write("3", { serial: "s", durable: false })`)
	second.quiet()
	inFlight.reply(200)
	a.next("2").reply(200)
	a.next("3").reply(200)
	first.expect("200 1", `told[1]`)
	second.expect("200 2", `told[2]`)
}

func TestALeaseIsTakenFromAClosedTab(t *testing.T) {
	for _, origin := range []string{"secure", "plain"} {
		t.Run(origin, func(t *testing.T) {
			a := newApp(t)
			if origin == "plain" {
				a.plainHTTP()
			}
			first := a.visit(`open(); write("one")`)
			lost := a.next("one")
			second := a.visit(`open()`)
			second.quiet()
			first.Close()
			assert.Equal(t, lost.key(), a.next("one").reply(200).key())
			second.expect("true 200 one", `until(() => outcomes.length).then(() => outcomes)`)
		})
	}
}

func TestAFrozenTabLosesItsLeaseAndHearsTheOutcome(t *testing.T) {
	a := newApp(t)
	a.needsChromium("freeze a tab")
	first := a.visit(`await open().ready; save("v1", { debounce: 3_600_000 }); await untilListed("waiting")`)
	// Freezing hides the page, which would end the debounce.
	first.run(`addEventListener("visibilitychange", (event) => event.stopImmediatePropagation(), true)`)
	require.NoError(t, first.SetState("frozen"))
	second := a.visit(`open()`)
	a.next("v1").reply(201)
	second.run(`await untilListed(); save("v2")`)
	a.next("v2").reply(200)
	require.NoError(t, first.SetState("active"))
	first.run(`governor.flush("note")`)
	first.expect("201 v1", `told.v1`)
	first.quiet()
}

func TestATabWithBetterCredentialsAnswersTheCaller(t *testing.T) {
	a := newApp(t)
	big := strings.Repeat("x", 2<<20)
	first := a.visit(`open({ outbox: { headers: () => ({ Authorization: "stale" }) } });
		globalThis.answers = ["small", "x".repeat(2 << 20)].map((body) => governor.fetch("/api/things", { method: "POST", body, durable: true, serial: "s" }))`)
	a.next("small").reply(401)
	second := a.visit(`open({ outbox: { headers: () => ({ Authorization: "fresh" }) } })`)
	for _, body := range []string{"small", big} {
		r := a.any()
		for ; r.Header.Get("Authorization") != "fresh"; r = a.any() {
			r.reply(401)
			second.run(`await (await outbox()).retry()`)
		}
		require.Len(t, r.body, len(body))
		r.reply(201, "Location", "/made")
	}
	first.expect("201,/made,true,small", `answers[0].then(async (r) => [r.status, r.headers.get("location"), r.url.endsWith("/api/things"), await r.text()])`)
	first.expect("201,unread", `answers[1].then(async (r) => [r.status, await r.text().catch(() => "unread")])`)
}

func TestASaveMadeAsThePageClosesIsKept(t *testing.T) {
	a := newApp(t)
	a.needsChromium("finish a transaction for a page that has closed")
	// Chromium cuts a closing page off from storage after 500 ms, so a close that slow says nothing about the outbox.
	const inTime = 400 * time.Millisecond
	for began := time.Now(); ; a.profile = nil {
		first := a.visit(`await open({ fetch: unplugged }).ready; await listed();
			write("d".repeat(100_000), { latest: "big", debounce: 3_600_000 }); await untilListed("waiting");
			addEventListener("pagehide", () => write("goodbye", { serial: "s" }))`)
		closing := time.Now()
		first.Close()
		if time.Since(closing) < inTime || strings.Contains(a.visit(``).eval(`return dump()`).(string), "goodbye") {
			break
		}
		require.Less(t, time.Since(began), 3*patience, "the page never closed in time")
	}
	a.visit(`open()`)
	assert.ElementsMatch(t, []int{100_000, len("goodbye")}, []int{len(a.any().body), len(a.any().body)})
}

func TestAWriteMadeAsThePageClosesIsSent(t *testing.T) {
	for _, options := range []string{`{}`, `{ serial: "s" }`} {
		t.Run(options, func(t *testing.T) {
			a := newAppInWindows(t)
			page := a.visit(`await open(` + signedIn + `).ready; await listed(); addEventListener("pagehide", () => write("goodbye", ` + options + `))`)
			if other == nil {
				require.NoError(t, page.KeepProcess())
			}
			page.Close()
			r := a.next("goodbye")
			assert.Equal(t, "Bearer ann", r.Header.Get("Authorization"))
			assert.NotEmpty(t, r.key())
		})
	}
}

func TestTheFirstWriteMadeOfflineIsStored(t *testing.T) {
	a := newApp(t)
	a.needsChromium("go offline")
	page := a.visit(`await open().ready`)
	page.run(`await until(async () => (await indexedDB.databases()).length)`)
	page.setOffline(true)
	page.run(`write("one"); await untilListed("waiting")`)
}

func TestAServiceWorkerStoresAndSends(t *testing.T) {
	a := newAppInWindows(t)
	page := a.visit(`await navigator.serviceWorker.register("/worker.js", { type: "module" });
		const { active } = await navigator.serviceWorker.ready;
		globalThis.answer = new Promise((resolve) => { navigator.serviceWorker.onmessage = ({ data }) => resolve(data); });
		active.postMessage("one")`)
	a.next("one").reply(500)
	r := a.next("one")
	assert.Contains(t, page.eval(`return dump()`), "one")
	r.reply(201)
	page.expect("201 ready", `answer`)
}
