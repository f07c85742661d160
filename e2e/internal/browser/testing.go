package browser

import (
	"context"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	started *Browser
	shared  = sync.OnceValues(func() (_ *Browser, err error) {
		started, err = Launch(context.Background())
		return started, err
	})
)

// Main runs a binary's tests and then closes the browser that they shared:
//
//	func TestMain(m *testing.M) { browser.Main(m) }
func Main(m *testing.M) {
	m.Run()
	if started != nil {
		started.Close()
	}
}

// Open loads url in a new profile of the binary's browser. The profile is discarded when the test ends, and
// the test fails if the page left an exception or a rejection uncaught.
func Open(t testing.TB, url string, options ...chromedp.ContextOption) *Tab {
	t.Helper()
	b, err := shared()
	require.NoError(t, err)
	profile, err := b.NewProfile()
	require.NoError(t, err)
	t.Cleanup(profile.Close)
	return OpenIn(t, profile, url, options...)
}

// OpenIn is [Open] for a further tab of a profile, as in OpenIn(t, first.Profile, url).
func OpenIn(t testing.TB, profile *Profile, url string, options ...chromedp.ContextOption) *Tab {
	t.Helper()
	tab, err := profile.Open(url, options...)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.Empty(t, tab.Uncaught(), "uncaught in the page")
		tab.Close()
	})
	return tab
}

// MustEval is [Eval] that ends the test on an error.
func MustEval[T any](t testing.TB, tab *Tab, expression string) T {
	t.Helper()
	value, err := Eval[T](tab, expression)
	require.NoError(t, err)
	return value
}

// MustCall is [Call] that ends the test on an error.
func MustCall[T any](t testing.TB, tab *Tab, function string, args ...any) T {
	t.Helper()
	value, err := Call[T](tab, function, args...)
	require.NoError(t, err)
	return value
}
