package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// patience bounds one navigation or evaluation, so that a hung page fails with a message.
const patience = 4 * time.Minute

// Tab is one page, in a window of its own so that it counts as visible.
type Tab struct {
	// Ctx runs chromedp actions and protocol commands in this tab.
	Ctx context.Context
	// Profile opens further tabs that share this one's storage.
	Profile *Profile

	close    context.CancelFunc
	mu       sync.Mutex
	errors   []string
	warnings []string
	uncaught []string
}

// Open opens a tab and waits for url to load.
func (p *Profile) Open(url string, options ...chromedp.ContextOption) (*Tab, error) {
	tab := &Tab{Profile: p}
	options = append(options, chromedp.WithListener(tab.record))
	if p.id != "" {
		options = append(options, chromedp.WithExistingBrowserContext(p.id))
	}
	tab.Ctx, tab.close = chromedp.NewContext(p.browser.ctx, options...)
	// The first action ties the tab's life to its context, so it must not carry a deadline.
	err := chromedp.Do(tab.Ctx)
	if err == nil {
		err = tab.Do(chromedp.Navigate(url))
	}
	if err != nil {
		tab.Close()
		return nil, fmt.Errorf("opening %s: %w", url, err)
	}
	return tab, nil
}

// Do runs actions, such as chromedp.SendKeys, in order.
func (t *Tab) Do(actions ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(t.Ctx, patience)
	defer cancel()
	return chromedp.Do(ctx, actions...)
}

// Hide opens another tab in front of this one, in the same window, and waits until this one's page is hidden. It
// returns the other, which has loaded url. The profile must have no other window.
func (t *Tab) Hide(url string) (*Tab, error) {
	front, err := t.Profile.Open(url, chromedp.WithNewWindow(false))
	if err != nil {
		return nil, err
	}
	if _, err := chromedp.Call(front.Ctx, page.BringToFront, cdp.Empty{}); err != nil {
		return nil, err
	}
	_, err = Eval[chromedp.Void](t, `document.hidden || new Promise((resolve) => document.addEventListener("visibilitychange", () => resolve()))`)
	return front, err
}

// Compose shows each text in turn as an input method's unfinished word, in the focused element.
func (t *Tab) Compose(texts ...string) error {
	for _, text := range texts {
		if _, err := chromedp.Call(t.Ctx, input.ImeSetComposition, input.ImeSetCompositionParams{Text: text}); err != nil {
			return err
		}
	}
	return nil
}

// Commit ends an input method's word with this text.
func (t *Tab) Commit(text string) error {
	_, err := chromedp.Call(t.Ctx, input.InsertText, input.InsertTextParams{Text: text})
	return err
}

// SetState makes the page "frozen", as a browser does to a tab in the background, or "active" again.
func (t *Tab) SetState(state page.SetWebLifecycleStateState) error {
	_, err := chromedp.Call(t.Ctx, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: state})
	return err
}

// Close closes the tab without asking: pagehide fires, and beforeunload does not.
func (t *Tab) Close() { t.close() }

// KeepProcess lets a page that is closed send its last requests. Chromium gives pagehide 500 ms, which a loaded machine
// can use up, and then kills the page's process unless another window shares it. This opens such a window.
func (t *Tab) KeepProcess() error {
	// With three arguments this is window.open, whose own name a test's globals may have taken.
	_, err := Eval[chromedp.Void](t, `void document.open("", "", "popup").document`)
	return err
}

// Eval evaluates an expression, awaits it, and decodes its JSON value. Use chromedp.Void to ignore the value.
func Eval[T any](tab *Tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(tab.Ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Call is [Eval] for a function, such as `async (a, b) => …`, whose arguments are passed as JSON.
func Call[T any](tab *Tab, function string, args ...any) (T, error) {
	encoded, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		var zero T
		return zero, err
	}
	return Eval[T](tab, fmt.Sprintf("(%s)(...%s)", function, encoded))
}

// Errors returns what the page has passed to console.error. The browser's own log, of failed requests
// for one, is left out.
func (t *Tab) Errors() []string { return t.copy(&t.errors) }

// Warnings returns what the page has passed to console.warn.
func (t *Tab) Warnings() []string { return t.copy(&t.warnings) }

// Uncaught returns the page's uncaught exceptions and unhandled rejections.
func (t *Tab) Uncaught() []string { return t.copy(&t.uncaught) }

func (t *Tab) copy(list *[]string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]string(nil), *list...)
}

func (t *Tab) record(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		t.uncaught = append(t.uncaught, event.ExceptionDetails.Text+" "+describe(event.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		switch string(event.Type) {
		case "error":
			t.errors = append(t.errors, describe(event.Args...))
		case "warning":
			t.warnings = append(t.warnings, describe(event.Args...))
		}
	}
}

func describe(values ...*runtime.RemoteObject) string {
	var parts []string
	for _, value := range values {
		if value == nil {
			continue
		}
		text := value.Description
		if text == "" && json.Unmarshal(value.Value, &text) != nil {
			text = string(value.Value)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}
