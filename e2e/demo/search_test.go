package demo

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/demoproc"
)

const options = "[role=option] b"

func (p page) retype(text string) {
	browser.MustEval[chromedp.Void](p.t, p.Tab, `document.querySelector("#q").select()`)
	p.keys("#q", text)
}

// pickTromso opens Tromsø by keyboard, and waits for its note to load.
func (p page) pickTromso() {
	p.retype("tromso")
	p.await(options, "^Tromsø$")
	p.keys("#q", kb.ArrowDown+kb.Enter)
	p.await("#city:has(#note:read-write) h2", "Tromsø")
}

func TestSearchByKeyboardAlone(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	p.do(chromedp.Focus(chromedp.CSS("#q")))
	p.await("flyball-devtools >> .scopes", `level 0\.`) // The core is up, and focus has asked for the level.

	p.keys("#q", " SAO  paulo")
	p.await(options, `^São Paulo \| São Paulo d`)
	p.keys("#q", kb.ArrowDown+kb.ArrowDown+kb.ArrowUp)
	assert.Equal(t, "São Paulo", p.text("[aria-selected=true] b"))
	assert.Equal(t, "city-3448439", browser.MustEval[string](t, p.Tab, `document.activeElement.getAttribute("aria-activedescendant")`))
	p.audit()

	p.keys("#q", kb.Escape)
	assert.Empty(t, p.text(options))
	p.keys("#q", kb.ArrowDown+kb.Enter)
	p.await("#city:has(#note:read-write) #city-facts", "^Brazil · 10,021,295 people$")
	p.await("#book button:enabled", "Book")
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

func TestTypingWhileTheServerRefuses(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	p.keys("#q", "tromso")
	p.await(options, "^Tromsø$")

	setLab(t, d, `{"stopped":true}`)
	p.retype("nairobi")
	p.await("#status", "^The server is busy")
	assert.Equal(t, "Old results | Tromsø", p.text("#old, "+options))
	p.audit()
	setLab(t, d, `{}`)
	p.await("#old, "+options, `^ \| Nairobi$`) // With no further key.

	// Admission lets some searches through, so type until one is refused.
	stop := overload(t, d)
	eventually(t, "a refused search", func() bool {
		p.retype("oslo" + kb.Enter)
		p.await("#status", "busy|cities")
		if strings.Contains(p.text("#status"), "busy") {
			return true
		}
		p.retype("nairobi" + kb.Enter)
		return p.await("#status", "(busy|One city)")[0] == "busy"
	})
	p.retype("lisbon")
	stop()
	p.await("#old, "+options, `^ \| Lisbon`)
}
