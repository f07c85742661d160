//go:build all

package demo

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/demoproc"
)

func TestTheOtherScenariosInAHiddenTab(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"slow", "outage", "import"} {
		t.Run(scenario, func(t *testing.T) {
			d := demoproc.ForTest(t)
			lab, _ := playHidden(t, d, scenario)
			t.Log(lab.await("#story[data-state=done]", `(.+) This tab was hidden`)[0])
			assert.Equal(t, calm, get[labState](t, d, "/api/lab").Settings)
		})
	}
}
