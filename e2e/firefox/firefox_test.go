//go:build all

package firefox

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/browser/scripted"
)

func findFirefox(t *testing.T) string {
	for _, name := range []string{os.Getenv("FIREFOX"), "firefox-esr", "firefox"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	require.FailNow(t, "no Firefox on PATH: install it (on Debian, `sudo apt-get install firefox-esr`), or set $FIREFOX to its path")
	return ""
}

func TestCases(t *testing.T) {
	firefox := findFirefox(t)
	log, err := exec.CommandContext(t.Context(), "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund").CombinedOutput()
	require.NoError(t, err, "%s", log)

	// cases/chromium.js says why it is left out.
	files := slices.DeleteFunc(scripted.Files(t), func(file string) bool { return file == "chromium" })
	driver := exec.CommandContext(t.Context(), "node", append([]string{"run.js", firefox, scripted.Host(t)}, files...)...)
	driver.Env = append(os.Environ(), "TZ="+scripted.TimeZone)
	driver.Stderr = t.Output()
	printed, err := driver.Output()
	require.NoError(t, err)

	var results []struct {
		scripted.Case
		Failure string
	}
	require.NoError(t, json.Unmarshal(printed, &results))
	require.NotEmpty(t, results)
	for _, result := range results {
		t.Run(result.File+"/"+result.Name, func(t *testing.T) {
			if result.Failure != "" {
				t.Error(result.Failure)
			}
		})
	}
}
