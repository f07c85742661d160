package demo

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/demoproc"
)

const (
	options      = "[role=option] b"
	freshOptions = "#results[aria-disabled=false] b"
)

func (p page) retype(text string) { p.fill("#q", text) }

// pick opens a city by keyboard, and waits for its note to load.
func (p page) pick(name string) {
	p.t.Helper()
	p.retype(name)
	p.await(freshOptions, "^"+name)
	p.keys("#q", kb.Enter)
	p.await("#city:has(#note:read-write) h2", name)
}

func (p page) pickTromso() { p.pick("Tromsø") }

func TestSearchByKeyboardAlone(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	p.do(chromedp.Focus(chromedp.CSS("#q")))
	p.await("flyball-devtools >> .scopes", `level 0\.`) // The core is up, and has read the level from the page.

	p.keys("#q", " SAO  paulo")
	p.await(freshOptions, `^São Paulo \| São Paulo d`)
	p.keys("#q", kb.ArrowDown+kb.ArrowDown+kb.ArrowUp)
	assert.Equal(t, "São Paulo", p.text("[aria-selected=true] b"))
	assert.Equal(t, "city-3448439", browser.MustEval[string](t, p.Tab, `document.activeElement.getAttribute("aria-activedescendant")`))
	p.audit()

	p.keys("#q", kb.Escape)
	assert.Empty(t, p.text(options))
	p.keys("#q", kb.ArrowDown+kb.Enter)
	p.await("#city:has(#note:read-write) #city-facts", "^São Paulo, Brazil · 10,021,295 people$")
	p.do(chromedp.KeyEvent(kb.Tab + "hello" + kb.Tab + kb.Tab + kb.Tab + kb.Enter))
	p.await("#note-state, #bookings :is(.stay, .badge)", `^saved \| São Paulo, 2 nights \| saved$`)
	p.audit()

	p.retype("<img src=x>zz")
	p.await("#status", "^No city matches “<img src=x>zz”")
	assert.Empty(t, p.text("main img"))
	browser.MustCall[bool](t, p.Tab, `(text) => document.execCommand("insertText", false, text)`, strings.Repeat("a", 256))
	p.await("#status", "the most is 256")
	p.keys("#q", kb.Escape)
	p.await("#q, #status", `^( \| )?$`)
}

func TestNamesakesAreToldApart(t *testing.T) {
	t.Parallel()
	p := open(t, demoproc.ForTest(t).URL)
	for query, rows := range map[string]string{
		"Bo":            `^Bo \| Southern Province, Sierra Leone`,
		"Vic":           `^Vic \| Catalonia, Spain`,
		"Spa":           `^Spa \| Wallonia, Belgium`,
		"bern":          `^Bern \| Bern, Switzerland`,
		"Paris, France": `^Paris \| Île-de-France, France( \| [^|]+ \| [^|]+, France)*$`,
		"washington":    `^Washington \| .*\| Washington, D\.C\. \|`,
		"Springfield":   `^Springfield \| Missouri, United States \| Springfield \| Massachusetts,`,
	} {
		p.retype(query)
		p.await("#results[aria-disabled=false] :is(b, .place)", rows)
	}
}

func TestOldResultsCannotBePicked(t *testing.T) {
	t.Parallel()
	front := newRelay(t, demoproc.ForTest(t))
	p := open(t, front.URL)
	p.keys("#q", "paris")
	p.await(freshOptions, "^Paris")

	release := front.hold("/api/search")
	p.retype("tokyo")
	assert.Empty(t, p.text(freshOptions), "marked at the key")
	p.await("#old", "Old results")
	p.audit()
	p.clickAt("[role=option]")
	p.keys("#q", kb.ArrowDown+kb.Enter)
	assert.Empty(t, p.text("#city-name, [aria-selected=true]"))
	release()
	p.await("#city-name", "^Tokyo$")

	// A further key takes the Enter back.
	release = front.hold("/api/search")
	p.retype("bern" + kb.Enter + "a")
	release()
	p.await(freshOptions, "Bernardo")

	// Safari's Enter that commits a composition.
	browser.MustEval[bool](t, p.Tab, `document.querySelector("#q").dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", keyCode: 229}))`)
	assert.Equal(t, "Tokyo", p.text("#city-name"))
}

func TestADismissedListStaysClosed(t *testing.T) {
	t.Parallel()
	front := newRelay(t, demoproc.ForTest(t))
	p := open(t, front.URL)
	for how, dismiss := range map[string]func(){
		"Escape":            func() { p.keys("#q", kb.Escape) },
		"Enter, Escape":     func() { p.keys("#q", kb.Enter+kb.Escape) },
		"Tab":               func() { p.keys("#q", kb.Tab) },
		"a click elsewhere": func() { p.click("#bookings-title") },
	} {
		p.retype("oslo")
		p.await(freshOptions, "^Oslo")
		release := front.hold("/api/search")
		p.retype("nairobi")
		dismiss()
		assert.Empty(t, p.text(options), how)
		release()
		p.await("#status", "^One city")
		assert.Equal(t, "nairobi", p.text("#q, #city-name, "+options), how)
		p.keys("#q", kb.ArrowDown)
		assert.Equal(t, "Nairobi", p.text(options), how)
	}
}

func TestSearchSaysWhyThereIsNoAnswer(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	front := newRelay(t, d)
	p := open(t, front.URL)
	// Each fault is named, and then its end brings the answer with no further key.
	through := func(city, why string, end func()) {
		t.Helper()
		p.retype(city)
		p.await("#status", why)
		end()
		p.await(freshOptions, "^"+city)
	}
	through("Oslo", "^The server is slow to answer", front.hold("/api/search"))
	through("Lisbon", "^The server is down", front.intercept("/api/search", hangUp))
	p.setOffline(true)
	through("Tromsø", "^You are offline", func() { p.setOffline(false) })
	setLab(t, d, `{"stopped":true}`)
	through("Nairobi", "^The server's database is down", func() {
		assert.Equal(t, "Tromsø", p.text(options))
		p.audit()
		setLab(t, d, `{}`)
	})

	// Admission lets some searches through, so type until one is refused.
	stop := overload(t, d)
	cities := []string{"oslo", "nairobi"}
	eventually(t, "a refused search", func() bool {
		slices.Reverse(cities)
		p.retype(cities[0])
		return p.await("#status, "+freshOptions, `(overloaded)|\|`)[0] != ""
	})
	p.retype("lisbon")
	stop()
	p.await(freshOptions, "^Lisbon")
}

func TestASlowSearchIsNotBlamedOnAnOutageThatHasEnded(t *testing.T) {
	t.Parallel()
	front := newRelay(t, demoproc.ForTest(t))
	p := open(t, front.URL)
	p.pickTromso()
	var failures atomic.Int64
	mend := front.intercept(tromsoNote, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
		failures.Add(1)
	})
	p.keys("#note", "a")
	eventually(t, "a save to fail", func() bool { return failures.Load() > 0 })
	mend()
	p.await(noteBox, `^saved \| a$`)

	searchSlowly := func() {
		t.Helper()
		release := front.hold("/api/search")
		p.retype("oslo")
		assert.NotContains(t, p.await("#status", "(.+) Still trying")[0], "down")
		release()
		p.await(freshOptions, "^Oslo")
	}
	searchSlowly()

	// A search that failed is given up, and the next comes a minute later.
	mend = front.intercept("/api/search", hangUp)
	p.retype("lima")
	p.await("#status", "^The server is down")
	p.retype(kb.Backspace)
	mend()
	p.run(`const now = performance.now.bind(performance); performance.now = () => now() + 60_000;`)
	searchSlowly()
}
