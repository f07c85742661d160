package demo

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/demoproc"
)

const bookingRow = "#bookings :is(.stay, .badge)"

func (p page) book(nights int) {
	p.t.Helper()
	p.fill("#nights", strconv.Itoa(nights))
	p.click("#book button")
}

// stays is a pattern for bookingRow: stays in Tromsø of these lengths, all in one state.
func stays(state string, nights ...int) string {
	var rows []string
	for _, n := range nights {
		rows = append(rows, fmt.Sprintf(`Tromsø, %d nights \| %s`, n, state))
	}
	return "^" + strings.Join(rows, ` \| `) + "$"
}

// watchBookings returns a function that gives each list shown since that had a row twice.
func (p page) watchBookings() (twice func() []string) {
	browser.MustEval[chromedp.Void](p.t, p.Tab, `{
		window.twice = [];
		new MutationObserver(() => {
			const stays = [...document.querySelectorAll("#bookings .stay")].map((stay) => stay.textContent);
			if (new Set(stays).size < stays.length) twice.push(stays.join(" | "));
		}).observe(document.querySelector("#bookings"), { subtree: true, childList: true });
	}`)
	return func() []string { return browser.MustEval[[]string](p.t, p.Tab, "twice") }
}

// awaitReceipts waits until the page knows of this many bookings in the server's queue.
func (p page) awaitReceipts(count int) {
	p.t.Helper()
	eventually(p.t, fmt.Sprint(count, " receipts"), func() bool {
		return browser.MustEval[int](p.t, p.Tab, `Object.keys(localStorage).filter((key) => key.includes("/booking/")).length`) == count
	})
}

func countSaved(t *testing.T, d *demoproc.Demo, account string) int {
	return len(get[struct{ Bookings []any }](t, d, "/api/bookings?account="+account).Bookings)
}

func TestABookingMadeOfflineIsMadeOnce(t *testing.T) {
	t.Parallel()
	for name, tabs := range map[string]int{"reopened in one tab": 1, "reopened in two tabs": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := demoproc.ForTest(t)
			p := open(t, d.URL)
			p.pickTromso()
			p.setOffline(true)
			p.click("#book button")
			p.await(bookingRow, `^Tromsø, 2 nights \| offline$`)
			assert.Zero(t, metric(t, d, "jobs_accepted_total"))
			p.Close()

			var reopened []page
			for range tabs {
				reopened = append(reopened, p.another("about:blank"))
			}
			var racing errgroup.Group
			for _, tab := range reopened {
				racing.Go(func() error { return tab.Do(chromedp.Navigate(d.URL)) })
			}
			require.NoError(t, racing.Wait())
			for _, tab := range reopened {
				tab.await(bookingRow, `^Tromsø, 2 nights \| saved$`)
			}
			assert.Equal(t, 1, countSaved(t, d, "guest"))
			assert.Equal(t, 1, metric(t, d, "jobs_accepted_total"))
		})
	}
}

func TestARejectedBookingIsShownAsFailed(t *testing.T) {
	t.Parallel()
	p := open(t, demoproc.ForTest(t).URL)
	p.pickTromso()
	browser.MustEval[string](t, p.Tab, `document.querySelector("#book").noValidate = true, document.querySelector("#nights").value = "0"`)
	p.click("#book button")
	p.await(bookingRow, `^Tromsø, 0 nights \| failed$`)
	p.await("#bookings .why", "nights")
	p.audit()
	p.click("#bookings .remove")
	p.await(bookingRow, "^$")
}

func TestBookingsThroughAnOutage(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	p.pickTromso()
	p.await("#bookings-hint", "^None yet")
	setLab(t, d, `{"stopped":true}`)
	for nights := 2; nights <= 4; nights++ {
		p.book(nights)
	}
	p.await(bookingRow, stays("waiting", 4, 3, 2))
	p.awaitReceipts(3)

	p.do(chromedp.Reload())
	p.await(bookingRow, stays("waiting", 4, 3, 2))
	assert.NotContains(t, p.text("#bookings-hint"), "None")
	p.await("#bookings-hint", "^The saved bookings have not loaded. The server's database is down")

	p.fill("#account", "ann")
	assert.Empty(t, p.text(bookingRow))
	p.book(5)
	p.await(bookingRow, stays("waiting", 5))
	other := p.another(d.URL + "?account=+GUEST")
	other.await(bookingRow, stays("waiting", 4, 3, 2))

	twice := other.watchBookings()
	setLab(t, d, `{"delayMs":100}`)
	other.await(bookingRow, stays("saved", 4, 3, 2))
	assert.Empty(t, twice())
	p.await(bookingRow, stays("saved", 5))
	p.await("#bookings-hint", "^1 booking saved for ann")

	setLab(t, d, `{"stopped":true}`)
	p.fill("#account", "bob")
	assert.Empty(t, p.text(bookingRow))
	p.do(chromedp.Reload())
	p.await("#account", "^bob$")
	p.awaitReceipts(0)
}

func TestABookingWhoseAnswerIsLostIsListedOnce(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	front := newRelay(t, d)
	p := open(t, front.URL)
	p.pickTromso()
	mend := front.intercept("/api/bookings", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			front.proxy.ServeHTTP(httptest.NewRecorder(), r)
			hangUp(w, r)
		}
		front.proxy.ServeHTTP(w, r)
	})
	p.book(2)
	eventually(t, "the booking", func() bool { return countSaved(t, d, "guest") == 1 })
	p.do(chromedp.Reload())
	p.await(bookingRow, stays("saved", 2))
	twice := p.watchBookings()
	mend()
	p.awaitStored(0, "")
	p.await(bookingRow, stays("saved", 2))
	assert.Empty(t, twice())
}

func TestADoubleClickBooksOnce(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	p.pickTromso()
	p.fill("#nights", "9")
	p.clickAt("#book button", secondClick) // The first picked the city, from the list that lay over the button.
	p.fill("#nights", "2")
	// Two presses are made in the page, as a loaded machine could put any time between two of the mouse's.
	p.run(`
		const between = new Promise((resolve) => setTimeout(resolve, 200));
		document.querySelector("#book button").click();
		await between;
		document.querySelector("#book button").click();`)
	p.await("#book [aria-disabled=false]", "Book")
	p.click("#book button") // The same stay again, on purpose.
	p.book(3)
	p.await(bookingRow, stays("saved", 3, 2, 2))
	assert.Equal(t, 3, countSaved(t, d, "guest"))
}

func TestABookingThatTheFirstReleaseLeftIsSent(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL+"/dashboard") // A page that leaves storage alone.
	browser.MustEval[chromedp.Void](t, p.Tab, `new Promise((resolve) => {
		const opening = indexedDB.open("flyball-outbox", 1);
		opening.onupgradeneeded = () => {
			const [id, account, serial] = ["1-2", '["",""]', "bookings of Guest "];
			const entries = opening.result.createObjectStore("entries", { keyPath: "seq", autoIncrement: true });
			entries.createIndex("queues", "queues", { multiEntry: true });
			entries.add({
				id, account, serial, method: "POST", url: location.origin + "/api/bookings?label=Troms%C3%B8%2C%202%20nights",
				collapse: true, signed: false, lines: ["s" + serial], queues: [account + "s" + serial], bytes: 200,
				state: "waiting", createdAt: Date.now(), expiresAt: Date.now() + 3600e3, notBefore: 0, holder: "",
			});
			opening.result.createObjectStore("requests").add({
				headers: [["content-type", "application/json"], ["idempotency-key", '"k"']],
				body: '{"account":"Guest ","city":3133895,"nights":2}',
				init: { mode: "cors", credentials: "same-origin" },
			}, id);
		};
		opening.onsuccess = () => resolve(opening.result.close());
	})`)
	setLab(t, d, `{"stopped":true}`)
	p.do(chromedp.Navigate(d.URL))
	p.await(bookingRow, stays("waiting", 2))
	p.awaitStored(0, "")
	setLab(t, d, `{}`)
	p.await(bookingRow, stays("saved", 2))
}
