// Package browser drives headless Chromium for tests and benchmarks.
//
// A test binary calls [Main] from TestMain and gets tabs from [Open]. A program calls [Launch].
// Pages reach loopback only: 127.0.0.1, localhost, and any name under .test, which is not a secure context.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// Browser is one Chromium process.
type Browser struct {
	ctx  context.Context
	stop context.CancelFunc
}

// Find returns the path of Chromium, from $CHROMIUM or else PATH.
func Find() (string, error) {
	if path := os.Getenv("CHROMIUM"); path != "" {
		found, err := exec.LookPath(path)
		if err != nil {
			return "", fmt.Errorf("$CHROMIUM does not name a program: %w", err)
		}
		return found, nil
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no Chromium on PATH: install it (on Debian, `sudo apt-get install chromium`), " +
		"or set $CHROMIUM to the path of Chromium or Chrome")
}

// Launch starts Chromium with an empty profile. It accepts the certificates of httptest servers, and gives
// pages gc(). chromedp passes --no-sandbox for root alone.
func Launch(ctx context.Context, extra ...chromedp.ExecAllocatorOption) (*Browser, error) {
	path, err := Find()
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.IgnoreCertErrors,
		// Each of these starts a renderer for every window, which doubles the cost of opening a tab.
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,"+
			"InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI,SpareRendererForSitePerProcess"),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("js-flags", "--expose-gc"),
		chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)
	allocator, stop := chromedp.NewExecAllocator(ctx, append(options, extra...)...)
	ctx, _ = chromedp.NewContext(allocator)
	if err := chromedp.Do(ctx); err != nil {
		stop()
		return nil, fmt.Errorf("starting %s: %w", path, err)
	}
	return &Browser{ctx, stop}, nil
}

// Throttled are options for [Launch] that slow a hidden tab's timers as a user's browser does: to one a second, and a
// chain of them to one a minute. The second comes here after a second in hiding, not after minutes.
var Throttled = []chromedp.ExecAllocatorOption{
	chromedp.Flag("disable-background-timer-throttling", false),
	chromedp.Flag("disable-backgrounding-occluded-windows", false),
	chromedp.Flag("disable-renderer-backgrounding", false),
	chromedp.Flag("enable-features", "NetworkService,NetworkServiceInProcess,IntensiveWakeUpThrottling:grace_period_seconds/1"),
}

// Close ends the process and removes its profile.
func (b *Browser) Close() { b.stop() }

// Kill ends the process as a crash would.
func (b *Browser) Kill() error {
	defer b.stop()
	return chromedp.FromContext(b.ctx).Browser.Process().Kill()
}

// OwnProfile returns the profile that is kept on disk, in the directory given to chromedp.UserDataDir.
func (b *Browser) OwnProfile() *Profile { return &Profile{browser: b} }

// Profile is an isolated browser context. Its tabs share storage, cache, connections and broadcast
// channels with each other and with no one else. It outlives its tabs.
type Profile struct {
	browser *Browser
	id      cdp.BrowserContextID
}

// NewProfile returns an empty profile.
func (b *Browser) NewProfile() (*Profile, error) {
	created, err := chromedp.CallBrowser(b.ctx, target.CreateBrowserContext, target.CreateBrowserContextParams{})
	if err != nil {
		return nil, fmt.Errorf("creating a profile: %w", err)
	}
	return &Profile{b, created.BrowserContextID}, nil
}

// Close discards the profile and its tabs.
func (p *Profile) Close() {
	// This fails only once the browser has gone, and the profile with it.
	_, _ = chromedp.CallBrowser(p.browser.ctx, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: p.id})
}
