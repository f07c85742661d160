// Command screenshot retakes the README's picture of the lab, docs/img/lab.png, from the built demo.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/demoproc"
)

// scene plays the flash crowd to its end, and returns the page's height without its controls and footer.
const scene = `(async () => {
	const until = async (selector) => {
		while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 20));
		return document.querySelector(selector);
	};
	(await until("#scenarios:enabled #crowd")).click();
	await until("#story[data-state=done]");
	return Math.ceil(document.querySelector("#lanes").getBoundingClientRect().bottom) + 11;
})()`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	data, err := os.MkdirTemp("", "flyball-screenshot")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	demo, err := demoproc.Start(ctx, data)
	if err != nil {
		return err
	}
	defer demo.Kill()
	chromium, err := browser.Launch(ctx)
	if err != nil {
		return err
	}
	defer chromium.Close()
	profile, err := chromium.NewProfile()
	if err != nil {
		return err
	}
	tab, err := profile.Open(demo.URL + "/lab")
	if err != nil {
		return err
	}
	picture, err := take(tab)
	if err != nil {
		return err
	}
	dir := filepath.Join(browser.Root(), "docs", "img")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "lab.png"), picture, 0o644)
}

func take(tab *browser.Tab) ([]byte, error) {
	const width = 1280
	if err := tab.Do(chromedp.EmulateViewport(width, 1000)); err != nil {
		return nil, err
	}
	height, err := browser.Eval[int64](tab, scene)
	if err != nil {
		return nil, err
	}
	if err := tab.Do(chromedp.EmulateViewport(width, height)); err != nil {
		return nil, err
	}
	return chromedp.Run(tab.Ctx, chromedp.CaptureScreenshot())
}
