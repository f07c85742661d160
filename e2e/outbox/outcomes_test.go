package outbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyA2xxRemovesAnEntry(t *testing.T) {
	a := newApp(t)
	page := a.visit(`open(); write("one")`)
	first := a.next("one")
	assert.Regexp(t, `^"\w+"$`, first.key())
	page.expect("waiting", `listed()`)

	r := first
	for _, status := range []int{500, 401, 429, 503, 409} {
		r.reply(status, "Retry-After", "0")
		page.run(fmt.Sprintf(`await untilListed("waiting %d"); await (await outbox()).retry()`, status))
		r = a.next("one")
		assert.Equal(t, first.key(), r.key())
	}
	r.reply(201)
	page.expect("201 one", `told.one`)
	page.expect("", `listed()`)
	page.expect("true 201 one", `until(() => outcomes.length).then(() => outcomes)`)
}

func TestAWaitingEntryGoesAgainByItselfButNotEarly(t *testing.T) {
	a := newApp(t)
	page := a.visit(`open(); write("one")`)
	first := a.next("one")
	refusedAt := time.Now()
	first.reply(500, "Retry-After", "2")
	page.run(`await untilListed("waiting 500")`)
	page.Close()
	a.visit(`open()`)
	a.next("one").reply(500)
	assert.Greater(t, time.Since(refusedAt), 1900*time.Millisecond)
	a.next("one").reply(200)
}

func TestAFailedEntryIsListedRetriedAndCleared(t *testing.T) {
	a := newApp(t)
	page := a.visit(`open(); for (const body of ["one", "two", "three"]) write(body, { serial: "s" })`)
	a.next("one").reply(422)
	a.next("two").reply(409)
	inFlight := a.next("three")
	page.expect("422 one,409 two", `Promise.all([told.one, told.two])`)
	page.expect("failed 422,failed 409,waiting", `listed()`)
	inFlight.reply(500)

	page.run(`await untilListed("failed 422", "failed 409", "waiting 500");
		const { list, clear, retry } = await outbox();
		const [one, , three] = await list();
		await clear(three.id);
		await retry(one.id)`)
	page.expect("removed", `told.three`)
	for r := a.any(); ; r = a.any() { // On a slow machine the third may have gone again before it was cleared.
		if r.reply(200).body == "one" {
			break
		}
	}
	page.run(`await untilListed("failed 409"); await (await outbox()).clear()`)
	page.expect(`{"version":1,"entries":[],"requests":{}}`, `dump()`)
}

func TestARedirectIsNotAcceptance(t *testing.T) {
	a := newApp(t)
	page := a.visit(`open(); write("one")`)
	a.next("one").reply(http.StatusFound, "Location", "/login")
	page.run(`await untilListed("waiting redirected"); write("manual", { redirect: "manual" })`)
	a.next("manual").reply(http.StatusFound, "Location", "/login")
	page.run(`await untilListed("waiting redirected", "waiting redirected")`)
	page.quiet()

	page.run(`const { list, retry } = await outbox(); await retry((await list())[0].id)`)
	a.next("one").reply(http.StatusPermanentRedirect, "Location", "/api/things/")
	a.next("one").reply(200)
	page.expect("200 one", `told.one`)
}

func TestACallerLeavesAndItsEntryStays(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open().ready; globalThis.stop = new AbortController(); write("aborted", { signal: stop.signal })`)
	a.next("aborted").reply(500, "Retry-After", "3600")
	page.run(`await untilListed("waiting 500"); stop.abort()`)
	page.expect("AbortError", `told.aborted`)

	page.run(`save("late", { timeout: 50, debounce: 3_600_000, serial: "s" }); write("closed", { serial: "s" })`)
	page.expect("timeout", `told.late`)
	page.run(`governor.flush("note")`)
	a.next("late").reply(500, "Retry-After", "3600")
	page.run(`await untilListed("waiting 500", "waiting 500", "waiting"); write("last", { serial: "s" }); governor.close()`)
	page.expect("closed,closed", `Promise.all([told.closed, told.last])`)

	page.run(`open(); await (await outbox()).retry()`)
	var bodies []string
	for range 4 {
		bodies = append(bodies, a.any().reply(200).body)
	}
	assert.ElementsMatch(t, []string{"aborted", "late", "closed", "last"}, bodies)
}

func TestCloseSeesAnAttemptOut(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open().ready; write("one", { serial: "s" }); write("two", { serial: "s" })`)
	inFlight := a.next("one")
	page.run(`governor.close(); open()`)
	page.expect("closed", `told.two`)
	page.quiet()
	inFlight.reply(200)
	page.expect("200 one", `told.one`)
	a.next("two").reply(200)
}

func TestCancelRemovesOnlyWhatWasNeverSent(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open().ready; save("draft", { debounce: 3_600_000 }); await untilListed("waiting"); governor.cancel("note")`)
	page.expect("cancelled", `told.draft`)
	page.run(`await untilListed()`)
	page.quiet()
}

func TestRefusalsNameTheirCause(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open({ maxQueue: 20_000, outbox: { owner: () => owner.name } }).ready;
		globalThis.refusal = (init, url = "/api/things") => governor.fetch(url, { method: "POST", durable: true, ...init })
			.then(() => "sent", (error) => error.code + ": " + error.message)`)
	refused := func(want, init string) {
		t.Helper()
		assert.Regexp(t, want, page.eval(`return refusal(`+init+`)`))
	}
	refused(`^not-storable: .*stream`, `{ body: new ReadableStream(), duplex: "half" }`)
	refused(`^not-storable: .*no-cors`, `{ mode: "no-cors" }`)
	refused(`credentials`, `{}, location.href.replace("//", "//ann:secret@")`)
	refused(`^outbox-full: .*256 MiB`, `{ body: new Blob(Array(257).fill(new Blob([new Uint8Array(1 << 20)]))) }`)
	page.run(`owner.name = null`)
	refused(`^signed-out: .*nobody is signed in`, `{}`)
	page.run(`owner.name = 7`)
	refused(`owner must give a string`, `{}`)
	page.run(`owner.name = "ann"`)
	page.expect("", `listed()`)

	page.run(`(await requested(indexedDB.open("flyball-outbox", 2))).close()`)
	refused(`^storage-unavailable: .*newer version`, `{}`)
	page.run(`await requested(indexedDB.deleteDatabase("flyball-outbox"))`)
	page.run(`write("works again")`)
	a.next("works again").reply(200)
	page.expect("200 works again", `told["works again"]`)

	page.run(`governor.close(); Object.defineProperty(globalThis, "indexedDB", { value: undefined }); open()`)
	refused(`^storage-unavailable: `, `{}`)
	page.run(`save("plain", { durable: false })`)
	a.next("plain").reply(200)
	page.expect("200 plain", `told.plain`)
}

func TestAFullOutboxRefusesUntilThereIsRoom(t *testing.T) {
	a := newApp(t)
	a.leaveBehind(``, `write("old")`, 1)
	page := a.visit(`const { entries: [entry], requests } = JSON.parse(await dump());
		await requested(indexedDB.deleteDatabase("flyball-outbox"));
		await restore({ entries: [{ ...entry, state: "failed", bytes: (256 << 20) - 1000 }], requests });
		open();
		write("a".repeat(600));
		write("b".repeat(600))`)
	page.expect("outbox-full", `told["b".repeat(600)]`)
	a.next(strings.Repeat("a", 600))
	page.run(`await (await outbox()).clear(); write("b".repeat(600))`)
	a.next(strings.Repeat("b", 600))
}

func TestAnIdleOutboxHasNoTimersOrLocks(t *testing.T) {
	a := newApp(t)
	page := a.visit(`globalThis.timers = new Set();
		for (const kind of ["Timeout", "Interval"]) {
			const [set, clear] = [globalThis["set" + kind], globalThis["clear" + kind]];
			globalThis["set" + kind] = (run, ms) => {
				const id = set(() => { if (kind === "Timeout") timers.delete(id); run(); }, ms);
				timers.add(id);
				return id;
			};
			globalThis["clear" + kind] = (id) => { timers.delete(id); clear(id); };
		}
		await open({ tabs: false }).ready;
		write("one", { serial: "s", timeout: 3_600_000 }); write("two", { serial: "s" })`)
	a.next("one").reply(500)
	a.next("one").reply(200)
	a.next("two").reply(400)
	page.run(`await told.two; await until(async () => !timers.size && !(await navigator.locks.query()).held.length)`)
	page.expect("0,0", `[governor.snapshot().queued, governor.snapshot().inFlight]`)
}

func TestADeleteThatWasAlreadyAppliedIsDone(t *testing.T) {
	a := newApp(t)
	page := a.visit(`open(); write("lost", { method: "DELETE" })`)
	a.next("lost").reply(504)
	a.next("lost").reply(404)
	page.run(`await told.lost; write("wrong", { method: "DELETE" })`)
	a.next("wrong").reply(404)
	page.run(`await untilListed("failed 404"); await until(() => outcomes.length === 2)`)
	page.expect("true 404 lost,false 404 wrong", `outcomes`)
}

func TestOnlyTheWriteThatPassesTheBrowsersQuotaIsRefused(t *testing.T) {
	a := newApp(t)
	a.needsChromium("lower its quota")
	page := a.visit("")
	_, err := chromedp.Call(page.Ctx, storage.OverrideQuotaForOrigin, storage.OverrideQuotaForOriginParams{Origin: a.url, QuotaSize: new(float64(1 << 20))})
	require.NoError(t, err)
	page.run(`open(); await listed();
		const noise = Array.from({ length: 50 }, () => crypto.getRandomValues(new Uint8Array(65536)).join()).join();
		write("one");
		told.large = describe(governor.fetch("/api/large", { method: "POST", body: noise, durable: true }));
		write("two");
		write("three")`)
	page.expect("outbox-full", `told.large`)
	assert.ElementsMatch(t, []string{"one", "two", "three"}, []string{a.any().body, a.any().body, a.any().body})
}

func TestAnEntryWaitsAsTheCoreWould(t *testing.T) {
	inAnHour := fmt.Sprint(time.Now().Add(time.Hour).Unix())
	for name, fields := range map[string][]string{
		"a spent quota":             {"X-RateLimit-Limit", "60", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", inAnHour},
		"a Retry-After as an epoch": {"Retry-After", inAnHour},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			page := a.visit(`await open().ready; write("one")`)
			a.next("one").reply(403, fields...)
			minutes := page.eval(`const wait = async () => JSON.parse(await dump()).entries[0].notBefore - Date.now();
				await untilListed("waiting 403");
				await until(async () => (await wait()) > 60_000);
				return (await wait()) / 60_000`)
			assert.InDelta(t, 60, minutes, 10)
		})
	}
}

func TestEntriesReplayWithoutTheCore(t *testing.T) {
	a := newApp(t)
	a.leaveBehind(``, `for (const body of "123") write(body, { serial: "s" })`, 3)
	page := a.visit(`console.error = () => {}; await open({ wasm: "/missing.wasm" }).ready.catch(() => {}); write("4", { serial: "s", durable: false })`)
	first := a.next("1")
	failedAt := time.Now()
	first.reply(503)
	a.next("1").reply(200)
	assert.Greater(t, time.Since(failedAt), 4*time.Second)
	a.next("2").reply(422)
	a.next("3").reply(200)
	a.next("4").reply(200)
	page.expect("failed 422", `listed()`)
}

func TestAFullOutboxLeavesTheQueueToOtherCalls(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open({ maxQueue: 2, concurrency: 1 }).ready;
		for (const body of "12345") save(body, { latest: body, debounce: 3_600_000 });
		await until(async () => (await listed()).length === 5)`)
	page.expect("200,200,200", `Promise.all([1, 2, 3].map(() => describe(governor.fetch("/ping"))))`)
}

func TestCancellingAllLeavesEntriesStored(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open().ready; governor.pause("orders"); write("one", { group: "orders" }); await untilListed("waiting"); governor.cancel()`)
	page.expect("cancelled", `told.one`)
	page.run(`governor.close(); open().pause("orders")`)
	page.quiet()
	page.run(`governor.resume()`)
	a.next("one")
}
