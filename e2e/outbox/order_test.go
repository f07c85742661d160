package outbox_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOrderHoldsAcrossRoundsAndVisits(t *testing.T) {
	a := newApp(t)
	a.leaveBehind(``, `for (let i = 0; i < 20; i++) write(i % 2 ? String(i) : new Blob([i]), { serial: "s" })`, 20)
	page := a.visit(`open({ concurrency: 1 }); write("20", { serial: "s" })`)
	a.next("0").reply(500)
	page.run(`write("other key", { serial: "t" })`)
	for r := a.any(); r.body != "other key"; r = a.any() {
		r.reply(500)
	}
	page.Close()

	page = a.visit(`open(); write("21", { serial: "s" })`)
	for want := 0; want <= 21; {
		if r := a.any().reply(200); r.body != "other key" {
			if r.body != fmt.Sprint(want) {
				t.Fatalf("got %s where %d was due", r.body, want)
			}
			want++
		}
	}
	page.expect("200 21", `told[21]`)
}

func TestAnOutboxThatIsReadInPartsKeepsItsOrder(t *testing.T) {
	const count = 200
	a := newApp(t)
	a.leaveBehind(``, fmt.Sprintf(`for (let i = 0; i < %d; i++) write(String(i), { serial: "s" })`, count), count)
	a.visit(fmt.Sprintf(`open(); write("%d", { serial: "s", durable: false })`, count))
	for want := range count + 1 {
		a.next(fmt.Sprint(want)).reply(200)
	}
}

func TestAnOldEntryNeverUndoesANewerWrite(t *testing.T) {
	for _, durable := range []bool{true, false} {
		t.Run(fmt.Sprint("durable ", durable), func(t *testing.T) {
			a := newApp(t)
			a.leaveBehind(``, `write("old", { method: "PUT" })`, 1)
			page := a.visit(fmt.Sprintf(`open(); write("new", { method: "PUT", durable: %t })`, durable))
			a.next("old").reply(500)
			old := a.next("old")
			page.quiet()
			old.reply(200)
			a.next("new").reply(200)
			page.expect("200 new", `told.new`)
		})
	}
}

func TestPlainCallsKeepTheirPlaceAmongEntries(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open({ concurrency: 1 }).ready; await listed();
		const left = new AbortController();
		write("1", { serial: "s", durable: false });
		write("2", { serial: "s", signal: left.signal });
		write("3", { serial: "s", durable: false });
		write("4", { serial: "s" });
		left.abort()`)
	first := a.next("1")
	page.expect("AbortError", `told[2]`)
	page.quiet()
	first.reply(200)
	a.next("2").reply(500)
	for _, body := range []string{"2", "3", "4"} {
		a.next(body).reply(200)
	}
	page.expect("200 3,200 4", `Promise.all([told[3], told[4]])`)
}

func TestSavesCollapseIntoTheNewest(t *testing.T) {
	a := newApp(t)
	// These two are made before the outbox has loaded.
	page := a.visit(`await open().ready; save("v0"); save("v1")`)
	inFlight := a.next("v1")
	page.run(`for (let i = 2; i <= 200; i++) save("v" + i); await untilListed("waiting", "waiting")`)
	inFlight.reply(200)
	a.next("v200").reply(500, "Retry-After", "3600")
	page.run(`await untilListed("waiting 500"); save("last")`)
	a.next("last").reply(200)
	page.expect("200 v1,200 last", `Promise.all(Object.values(told)).then((all) => [...new Set(all)])`)
	page.expect("", `listed()`)
	page.quiet()
}

func TestASaveReplacesOneInTheGovernorsBackoffOrFromAnEarlierVisit(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open({ retry: { baseDelayMs: 100_000 } }).ready; save("v1")`)
	inFlight := a.next("v1")
	page.run(`save("v2"); await untilListed("waiting", "waiting")`)
	inFlight.reply(502)
	a.next("v2").reply(500, "Retry-After", "3600")
	page.run(`await untilListed("waiting 500")`)
	page.Close()

	page = a.visit(`open(); save("v3")`)
	a.next("v3").reply(200)
	page.run(`await untilListed()`)
	page.quiet()
}

func TestPatchesAndOtherURLsDoNotCollapse(t *testing.T) {
	a := newApp(t)
	a.leaveBehind(``, `save("1", { method: "PATCH" }); save("2", { method: "PATCH" });
		for (const n of ["3", "4"]) write(n, { method: "PUT", latest: "note" }, "/api/notes/" + n)`, 4)
	a.visit(`open()`)
	for _, body := range []string{"1", "2", "3", "4"} {
		a.next(body).reply(200)
	}
}

func TestRetryingAllLeavesOutAFailedWriteThatWasOvertaken(t *testing.T) {
	a := newApp(t)
	page := a.visit(`open(); write("old", { method: "PUT" }); write("new", { method: "PUT" })`)
	a.next("old").reply(403)
	a.next("new").reply(200)
	page.run(`await untilListed("failed overtaken"); await (await outbox()).retry()`)
	page.quiet()
	page.run(`const { list, retry } = await outbox(); await retry((await list())[0].id)`)
	a.next("old").reply(200)
}

func TestNothingIsLostOrReorderedUnderChurn(t *testing.T) {
	page := newApp(t).visit(``)
	page.expect("", `(await import("/churn.js")).churn(1, 150)`)
}

func TestACorrectionOvertakesAnEntryThatKeepsFailing(t *testing.T) {
	for _, durable := range []bool{true, false} {
		t.Run(fmt.Sprint("durable ", durable), func(t *testing.T) {
			a := newApp(t)
			page := a.visit(`await open().ready; write("bad", { method: "PUT" })`)
			a.next("bad").reply(500)
			page.run(fmt.Sprintf(`write("good", { method: "PUT", durable: %t })`, durable))
			a.next("bad").reply(500)
			a.next("good").reply(200)
			page.expect("500 bad,200 good", `Promise.all([told.bad, told.good])`)
			page.run(`await untilListed("failed overtaken"); await (await outbox()).retry()`)
			page.quiet()
		})
	}
}

func TestStoredRangesGoTogether(t *testing.T) {
	a := newApp(t)
	a.leaveBehind(``, `for (const part of ["0-4", "5-9"]) write(part, { method: "PUT", headers: { "Content-Range": "bytes " + part + "/10" } })`, 2)
	a.visit(`open()`)
	assert.ElementsMatch(t, []string{"0-4", "5-9"}, []string{a.any().body, a.any().body})
}

func TestARevivedEntryTakesItsOldPlace(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open().ready; for (const body of "123") write(body, { serial: "s" })`)
	a.next("1").reply(422)
	inFlight := a.next("2")
	page.run(`await told[1]; const { list, retry } = await outbox(); await retry((await list())[0].id)`)
	page.quiet()
	inFlight.reply(500)
	for _, body := range []string{"1", "2", "3"} {
		a.next(body).reply(200)
	}
}
