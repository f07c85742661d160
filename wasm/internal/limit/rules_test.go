//go:build all

package limit_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// rules are the learner's, each with the edit that switches it off.
var rules = []struct{ name, file, on, off string }{
	{"a run of refusals raises a wall", "wall.go", "points >= p.wallPoints()", "false"},
	{"one refusal raises it where a limit is known", "wall.go", "expected := p.state > Testing &&", "expected := false &&"},
	{"a stated wait raises it", "wall.go", "|| expected || w.stated)", "|| expected)"},
	{"a failure that a later call overtook is no evidence", "wall.go", "f.number < w.newestPass &&", "false &&"},
	{"nor is a repeat, while untried calls wait", "wall.go", "if f.Failures > 0 && (f.Untried ||", "if false && (f.Untried ||"},
	{"probes grow apart", "wall.go", "max(gapMs, probeGrowth*(w.failedAt-w.since))", "max(gapMs, 0)"},
	{"a probe waits for a round length", "wall.go", "end < w.failedAt+1.5*gapMs", "false"},
	{"or for the end of a known window", "wall.go", "p.window > 0 && alike(p.used(), p.window) &&", "false &&"},
	{"scattered failures are given up soon", "wall.go", "return !s.untried &&", "return false &&"},
	{"a search widens gradually", "pace.go", "one(beyond || out > used)", "one(beyond && false)"},
	{"calls are spaced", "pace.go", "return min(p.dueAt, l.lastSentAt+longestGapMs)", "return 0"},
	{"the pace creeps up", "pace.go", "p.proved * (1 + p.creep())", "p.proved"},
	{"more slowly as measurements agree", "pace.go", "p.trust = min(2*p.trust, mostTrust)", "_ = 0"},
	{"and as walls cost more", "pace.go", "(1+rate*(p.wallCostMs+l.latency))", "1"},
	{"a pace with no wall is lifted", "pace.go", "p.creep() > liftedAt", "false"},
	{"so is a search", "pace.go", "p.since > 2*p.window+searchPasses", "false"},
	{"a crowd's refusals give a width", "pace.go", "case p.state <= Searching && w.served > 0", "case false && w.served > 0"},
	{"a large window is sent at once", "pace.go", "case long && used >= smallestWindow && p.state == Searching", "case false && p.state == Searching"},
	{"a ban halves the pace", "pace.go", "len(w.misses)-w.probes >= banCrowd", "false"},
	{"one wall cuts only so far", "pace.go", "deepestCut*p.proved*one(p.trust > firstTrust)", "0"},
	{"a dear wall leaves a margin", "pace.go", "cost > dearWall", "false"},
	{"a pace that keeps falling starts again", "pace.go", "rate < p.best/farthestFall", "false"},
	{"walls that keep coming put the pace to a test", "pace.go", "return p.walls >= max(p.testAfter, firstTest)", "return false && p.walls > 0"},
	{"repeats that never pass refute it", "pace.go", "p.failedRepeats < mostFailedRepeats+2*p.proofs", "true"},
	{"a refuted pace makes walls rarer", "pace.go", "int(1+2*max(p.doubts,", "int(1+0*max(p.doubts,"},
	{"an unproven pace ends with the demand", "pace.go", "p.state != Open && !p.proven()", "false"},
	{"a rest restores a burst", "pace.go", "p.credit > 0 {", "false {"},
	{"calls in flight are counted against a quota", "quota.go", "q.spare -= q.take(n.Item.Cost)", "_ = n"},
	{"a bucket is spent as it refills", "quota.go", "case q.bucket && q.spare < need+kept:", "case false:"},
	{"a quick bucket is tried faster", "quota.go", "q.boost *= 1 + quickGain/max(l.latency*q.refill(), 1)", "_ = 0"},
	{"a reset that proves early is padded", "quota.go", "q.slackMs = secondMs", "_ = 0"},
	{"a vague reset is left to the pace", "quota.go", "q.vague = q.limit == 1 &&", "q.vague = false &&"},
	{"cost is learned from the count", "quota.go", "max(seen*one(!q.requests), 1)", "1"},
	{"room is kept for high priority", "quota.go", "* one(!d.High)", "* 0"},
	{"a count that may be cached is doubted", "quota.go", "a.Source != hint.Server", "false"},
}

func TestSomeTestFailsWithoutEachRule(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "test", ".", "../../governor").CombinedOutput()
	require.NoError(t, err, "with every rule on: %s", output)
	for _, rule := range rules {
		t.Run(rule.name, func(t *testing.T) {
			source, err := os.ReadFile(rule.file)
			require.NoError(t, err)
			require.Contains(t, string(source), rule.on)
			edited, overlay := filepath.Join(t.TempDir(), rule.file), filepath.Join(t.TempDir(), "overlay.json")
			replacement, err := json.Marshal(map[string]any{"Replace": map[string]string{rule.file: edited}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(overlay, replacement, 0o600))
			require.NoError(t, os.WriteFile(edited, []byte(strings.Replace(string(source), rule.on, rule.off, 1)), 0o600))

			var output []byte
			for _, tests := range []string{".", "../../governor"} {
				output, err = exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-failfast", "-overlay", overlay, tests).CombinedOutput()
				if err != nil {
					break
				}
			}
			assert.Contains(t, string(output), "--- FAIL")
		})
	}
}
