// Command screenshot plays the built demo's flash crowd, and retakes docs/img/lab.png and docs/img/dashboard.png.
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

const width = 1280

// A scene is script that gets its page ready, and returns the lowest element to show.
var scenes = []struct{ page, script string }{
	{"lab", `
		(await until("#scenarios:enabled #crowd")).click();
		const story = await until("#story:is([data-state=done], [data-state=failed])");
		if (story.dataset.state === "failed") throw new Error(story.textContent);
		return until("#lanes");`},
	{"dashboard", `
		await until("#verdict[data-state=healthy]");
		return until("#charts section:nth-child(6)");`},
}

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
	for _, scene := range scenes {
		picture, err := take(profile, demo.URL+"/"+scene.page, scene.script)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(browser.Root(), "docs", "img", scene.page+".png"), picture, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func take(profile *browser.Profile, url, script string) ([]byte, error) {
	tab, err := profile.Open("about:blank")
	if err != nil {
		return nil, err
	}
	defer tab.Close()
	if err := tab.Do(chromedp.EmulateViewport(width, 1000), chromedp.Navigate(url)); err != nil {
		return nil, err
	}
	height, err := browser.Eval[int64](tab, `(async () => {
		const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
		const until = async (selector) => document.querySelector(selector) ?? pause(20).then(() => until(selector));
		const lowest = await (async () => {`+script+`})();
		await pause(500); // for the last drawing
		return Math.ceil(lowest.getBoundingClientRect().bottom) + 11;
	})()`)
	if err != nil {
		return nil, err
	}
	if err := tab.Do(chromedp.EmulateViewport(width, height)); err != nil {
		return nil, err
	}
	return chromedp.Run(tab.Ctx, chromedp.CaptureScreenshot())
}
