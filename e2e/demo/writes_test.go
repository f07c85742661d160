package demo

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/demoproc"
)

const (
	tromsoNote = "/api/notes/3133895"
	bookingRow = "#bookings :is(.stay, .badge)"
)

type note struct {
	Text    string
	Version int
}

func TestANoteAutosavesAndNeverOverwritesAnother(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	p.pickTromso()
	setLab(t, d, `{"delayMs":300}`)
	p.keys("#note", "aurora")
	eventually(t, "the first save", func() bool { return metric(t, d, `bulkhead_admitted_total{name="store"`) > 2 })
	p.keys("#note", " at ten")
	p.await("#note-state", "saved")
	setLab(t, d, `{}`)
	saved := get[note](t, d, tromsoNote)
	assert.Equal(t, "aurora at ten", saved.Text)

	send(t, d, http.MethodPut, tromsoNote, fmt.Sprintf(`{"text":"<b>theirs</b>","version":%d}`, saved.Version))
	p.keys("#note", "!")
	p.await("#note-state, #note-why", `^failed \| This note was changed elsewhere, to “<b>theirs</b>”`)
	assert.Equal(t, "<b>theirs</b>", get[note](t, d, tromsoNote).Text)
	p.click("#note-mine")
	p.await("#note-state", "saved")
	assert.Equal(t, "aurora at ten!", get[note](t, d, tromsoNote).Text)

	p.setOffline(true)
	p.keys("#note", "?")
	p.await("#note-state", "offline")
	p.Close()
	p = p.another(d.URL)
	eventually(t, "the draft, with no city open", func() bool { return get[note](t, d, tromsoNote).Text == "aurora at ten!?" })
	p.pickTromso()
	p.await("#note-state, #note", `^saved \| aurora at ten!\?$`)
}

func TestABookingMadeOfflineIsMadeOnce(t *testing.T) {
	t.Parallel()
	for name, tabs := range map[string]int{"reopened in one tab": 1, "reopened in two tabs": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := demoproc.ForTest(t)
			p := open(t, d.URL)
			p.pickTromso()
			p.await("#book button:enabled", "Book")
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
			assert.Len(t, get[struct{ Bookings []any }](t, d, "/api/bookings?account=guest").Bookings, 1)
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
	p.await("#bookings-hint", "nights")
	p.click("#bookings .remove")
	p.await(bookingRow, "^$")
}
