package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/project"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	app := project.New(t, "app")
	app.Run("npm", "install", project.Tarball(t))
	// An example whose first line names a file is saved under that name, for others to import.
	for _, e := range slices.Concat(readPage(t, "docs/guide.md").examples(), readPage(t, "docs/recipes.md").examples()) {
		if name := regexp.MustCompile(`^(?://|<!--) (\S+\.(?:tsx?|js|vue|svelte))\s`).FindStringSubmatch(e.code); name != nil {
			app.Write("examples/"+name[1], e.code)
		}
	}
	t.Run("types", func(t *testing.T) { checkTypes(t, project.At(t, app.Dir)) })
	t.Run("vitest", func(t *testing.T) {
		report := project.At(t, app.Dir).Run("npx", "vitest", "run", "--testTimeout=60000", "--no-file-parallelism")
		assert.Contains(t, report, "Test Files  2 passed")
	})
	recipes := bundle(t, app)
	for name, check := range map[string]func(*testing.T, site){
		"clients": checkClients, "axios uploads": checkAxiosUploads, "components": checkComponents, "telemetry": checkTelemetry,
		"batching": checkBatching, "polling": checkPolling, "service worker": checkServiceWorker, "token": checkToken,
		"signing out": checkSigningOut, "fragments": checkFragments,
		"search box": checkSearchBox, "search box behind admission": checkSearchBehindAdmission, "autosave": checkAutosave,
		"bulk job": checkBulkJob, "offline writes": checkOfflineWrites,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, recipes)
		})
	}
}

// strayReturn is TypeScript's code for a return outside a function.
const strayReturn = "TS1108"

func checkTypes(t *testing.T, app *project.Project) {
	wrong := example{page: "wrong", code: `governor.fetch(url, { latest: 1 });`}
	examples := append(examplesIn(t, "ts", "tsx", "js", "jsx", "typescript", "javascript"), wrong)
	fileOf := func(e example) string { return "examples/" + strings.ReplaceAll(e.String(), ":", "-") + ".tsx" }
	for _, e := range examples {
		app.Write(fileOf(e), strings.ReplaceAll(e.given, "\n", " ")+"\n"+e.code+"\nexport {};\n")
	}
	output, _ := app.Command("node", project.Checkout(t).Path("node_modules/typescript/bin/tsc"), "--pretty", "false").CombinedOutput()
	faults := map[string][]string{}
	for _, match := range regexp.MustCompile(`(?m)^(.*?)(?:\(\d+,\d+\): )?error (TS\d+).*`).FindAllStringSubmatch(string(output), -1) {
		if match[2] != strayReturn {
			faults[match[1]] = append(faults[match[1]], match[0])
		}
	}
	assert.NotEmpty(t, faults[fileOf(wrong)], "a wrong example must fail:\n%s", output)
	for _, e := range examples {
		if e != wrong {
			t.Run(e.String(), func(t *testing.T) { assert.Empty(t, faults[fileOf(e)]) })
		}
		delete(faults, fileOf(e))
	}
	assert.Empty(t, faults, "outside the examples")
}
