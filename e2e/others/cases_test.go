//go:build all

package others

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/browser/scripted"
	"github.com/flyball/flyball/e2e/internal/remote"
)

const casesAtOnce = 4

func TestCases(t *testing.T) {
	for _, name := range []string{"firefox", "webkit"} {
		t.Run(name, func(t *testing.T) {
			host := scripted.Host(t)
			b, err := remote.Launch(name, "TZ="+scripted.TimeZone)
			require.NoError(t, err)
			defer b.Close()
			page, err := b.Open(host+"/remote", false)
			require.NoError(t, err)
			call := func(function string, argument, result any) error {
				encoded, _ := json.Marshal(argument)
				return page.Eval(fmt.Sprintf(`import("/kit/host.js").then((host) => host.%s(%s))`, function, encoded), result)
			}

			// cases/chromium.js says why it is left out.
			files := slices.DeleteFunc(scripted.Files(t), func(file string) bool { return file == "chromium" })
			var cases []scripted.Case
			require.NoError(t, call("list", files, &cases))
			require.NotEmpty(t, cases)
			var running errgroup.Group
			running.SetLimit(casesAtOnce)
			for _, c := range cases {
				running.Go(func() error {
					t.Run(c.File+"/"+c.Name, func(t *testing.T) {
						var failure string
						require.NoError(t, call("run", c, &failure))
						assert.Empty(t, failure)
					})
					return nil
				})
			}
			require.NoError(t, running.Wait())
		})
	}
}
