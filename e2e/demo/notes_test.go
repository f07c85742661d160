package demo

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/demoproc"
)

const (
	tromsoNote = "/api/notes/3133895"
	osloNote   = "/api/notes/3143244"
	noteBox    = "#note-state, #note"
)

type note struct {
	Text    string
	Version int
}

// awaitStored waits until the outbox has this many entries, and text in one of their bodies.
func (p page) awaitStored(count int, text string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%d stored writes, with %q", count, text), func() bool {
		return browser.MustCall[bool](p.t, p.Tab, `async (count, text) => {
			const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
			const db = await result(indexedDB.open("flyball-outbox"));
			const all = await result(db.transaction("requests").objectStore("requests").getAll());
			db.close();
			return all.length === count && (!text || all.some(({ body }) => body.includes(text)));
		}`, count, text)
	})
}

func TestANoteAutosavesAndNeverOverwritesAnother(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	p.pickTromso()
	setLab(t, d, `{"delayMs":300}`)
	const admittedToStore = `bulkhead_admitted_total{name="store"`
	before := metric(t, d, admittedToStore)
	p.keys("#note", "aurora")
	eventually(t, "the first save", func() bool { return metric(t, d, admittedToStore) > before })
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
	p.awaitStored(1, "ten!?")
	p.Close()
	p = p.another(d.URL)
	eventually(t, "the draft, with no city open", func() bool { return get[note](t, d, tromsoNote).Text == "aurora at ten!?" })
	p.pickTromso()
	p.await("#note-state, #note", `^saved \| aurora at ten!\?$`)
}

func TestAClosedTabsTextIsKeptAndOffered(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	a := open(t, d.URL)
	for _, choice := range []struct{ city, path, button, want string }{
		{"Tromsø", tromsoNote, "#note-both", "A again\nB"},
		{"Oslo", osloNote, "#note-theirs", "B"},
		{"Nairobi", "/api/notes/184745", "#note-mine", "A again"},
	} {
		b := a.another(d.URL)
		a.pick(choice.city)
		b.pick(choice.city)
		a.keys("#note", "A")
		a.await(noteBox, `^saved \| A$`)
		b.setOffline(true)
		b.keys("#note", "B")
		b.awaitStored(1, `"B"`)
		b.Close()
		a.keys("#note", " again")
		a.await(noteBox+", #note-why", `^saved \| A again \| This text, from another tab or visit, was not saved: “B”`)

		a.pick("Lisbon")
		a.do(chromedp.Reload())
		a.await("#unsaved span", "^Your note on "+choice.city+" was not saved.$")
		a.click("#unsaved button")
		a.await("#note-why", "“B”")
		a.click(choice.button)
		a.await(noteBox+", #note-why, #unsaved span", `^saved \| `+choice.want+"$")
		a.awaitStored(0, "")
		assert.Equal(t, choice.want, get[note](t, d, choice.path).Text)
	}
}

func TestATextInConflictOutlivesTypingOnAndLeaving(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	p.pickTromso()
	send(t, d, http.MethodPut, tromsoNote, `{"text":"theirs","version":0}`)
	p.keys("#note", "mine")
	p.await("#note-why", "changed elsewhere")
	p.keys("#note", " #100%")
	p.awaitStored(1, "mine #100%")
	p.pick("Oslo")
	p.await("#unsaved span", "Tromsø")
	p.audit()

	p.pickTromso()
	p.keys("#note", "!")
	p.await(noteBox+", #note-why", `^saved \| theirs! \| .*“mine #100%”`)
	p.audit()
}

func TestAWaitingDraftCanBeWrittenOnInAnotherTab(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	front := newRelay(t, d)
	a := open(t, front.URL)
	a.pickTromso()
	// The server saves the first text, but its answer is lost.
	mend := front.intercept(tromsoNote, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"text":"a"`) {
			r.Body = io.NopCloser(bytes.NewReader(body))
			front.proxy.ServeHTTP(httptest.NewRecorder(), r)
		}
		hangUp(w, r)
	})
	a.keys("#note", "a")
	eventually(t, "the first text", func() bool { return get[note](t, d, tromsoNote).Text == "a" })
	a.Close()

	b := a.another(front.URL)
	b.pickTromso()
	b.await(noteBox, `^waiting \| a$`)
	b.keys("#note", "b")
	b.awaitStored(1, `"ab"`)
	mend()
	b.await(noteBox+", #note-why", `^saved \| ab$`)
	b.awaitStored(0, "")
}

func TestNotesSaveAndLoadAfterAnOutage(t *testing.T) {
	t.Parallel()
	notesThroughAnOutage(t, func() {})
}

// notesThroughAnOutage keeps the database stopped until a read has spent its retries and linger has returned.
func notesThroughAnOutage(t *testing.T, linger func()) {
	d := demoproc.ForTest(t)
	front := newRelay(t, d)
	send(t, d, http.MethodPut, osloNote, `{"text":"fjord","version":0}`)
	p := open(t, front.URL)
	p.pickTromso()
	p.retype("oslo")
	p.await(freshOptions, "^Oslo")
	other := p.another(front.URL)
	other.pick("Nairobi")

	setLab(t, d, `{"stopped":true}`)
	var reads atomic.Int64
	front.intercept(osloNote, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After-Ms", "50") // So that its retries are soon spent.
		front.proxy.ServeHTTP(w, r)
		reads.Add(1)
	})
	p.keys("#note", "aurora")
	p.keys("#q", kb.ArrowDown+kb.Enter)
	p.await("#city-name, #note-state, #note-why", `^Oslo \| loading \| The note has not loaded. The server's database is down`)

	other.keys("#note", "lions")
	other.awaitStored(2, "lions")
	other.do(chromedp.Reload())
	other.await(noteBox, `^waiting \| lions$`)
	other.keys("#note", " too")

	eventually(t, "a read past the governor's retries", func() bool { return reads.Load() > 4 })
	linger()
	setLab(t, d, `{}`)
	p.await("#note-state, #note:read-write, #note-why", `^saved \| fjord$`)
	other.await(noteBox+", #note-why", `^saved \| lions too$`)
	eventually(t, "the note of the city that was left", func() bool { return get[note](t, d, tromsoNote).Text == "aurora" })
	p.awaitStored(0, "")
}

func TestDraftsOfTheFirstReleaseAreCarriedOver(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	send(t, d, http.MethodPut, osloNote, `{"text":"theirs","version":0}`)
	p := open(t, d.URL+"/dashboard") // A page that leaves storage alone.
	browser.MustEval[chromedp.Void](t, p.Tab, `void Object.assign(localStorage, {
		"flyball-demo/v1/note/3133895": '{"text":"nordlys ✨\\n#1","version":0,"editor":"1-2-3","edit":7}',
		"flyball-demo/v1/note/3143244": '{"text":"mine","version":0,"editor":"1-2-3","edit":9}',
		"flyball-demo/v1/note/184745": '{"text":"cut sho',
	})`)
	setLab(t, d, `{"stopped":true}`)
	p.do(chromedp.Navigate(d.URL))
	eventually(t, "all but the damaged key to go", func() bool {
		return browser.MustEval[string](t, p.Tab, `Object.keys(localStorage).filter((key) => key.includes("/note/")).join()`) == "flyball-demo/v1/note/184745"
	})
	p.do(chromedp.Reload())
	setLab(t, d, `{}`)
	eventually(t, "the draft", func() bool { return get[note](t, d, tromsoNote).Text == "nordlys ✨\n#1" })
	p.await("#unsaved span", "^Your note on Oslo")
	p.pick("Oslo")
	p.await("#note, #note-why", `^theirs \| .*“mine”`)
}

func TestWithoutStorageANoteSavesAndABookingIsDeclined(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, "about:blank")
	command(p, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: `
		const blocked = () => { throw new DOMException("blocked", "SecurityError"); };
		IDBFactory.prototype.open = blocked;
		Object.defineProperty(window, "localStorage", { get: blocked });`})
	p.do(chromedp.Navigate(d.URL))
	p.pickTromso()
	p.keys("#note", "aurora")
	p.await(noteBox, `^saved \| aurora$`)
	assert.Equal(t, "aurora", get[note](t, d, tromsoNote).Text)
	p.click("#book button")
	p.await("#book-trouble", "^Tromsø was not booked")
}

func TestANoteIsReadAgainOnComingBack(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	p.pickTromso()
	for version, event := range []string{"focus", "pageshow"} {
		send(t, d, http.MethodPut, tromsoNote, fmt.Sprintf(`{"text":%q,"version":%d}`, event, version))
		p.run(`dispatchEvent(new Event("` + event + `"))`)
		p.await(noteBox, `^saved \| `+event+"$")
	}

	// What is being typed stays.
	p.setOffline(true)
	p.fill("#note", "mine")
	p.run(`dispatchEvent(new Event("focus"))`)
	p.setOffline(false)
	p.await(noteBox+", #note-why", `^saved \| mine$`)
}

func TestADoubleClickAnswersOneOffer(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p := open(t, d.URL)
	for version, text := range []string{"one", "two"} {
		p.pickTromso()
		send(t, d, http.MethodPut, tromsoNote, fmt.Sprintf(`{"text":"theirs %d","version":%[1]d}`, version))
		p.fill("#note", text)
		p.await("#note-why", "changed elsewhere")
		p.awaitStored(version+1, text)
		p.pick("Oslo")
	}
	p.pickTromso()
	p.await("#note-why", "“one”")
	p.clickAt("#note-mine")
	p.await("#note-why", "“two”")
	p.clickAt("#note-mine", secondClick)
	p.fill("#note", "later")
	p.await(noteBox, `^saved \| later$`)
	assert.Contains(t, p.text("#note-why"), "“two”")
}
