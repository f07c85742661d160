package governor

const (
	// A trial is repeated after firstRespite successes. Each failure makes that respiteGrowth times as many, up to
	// longestRespite: about one refusal in fifty is the price of noticing soon when a limit lifts.
	firstRespite   = 4
	respiteGrowth  = 4
	longestRespite = 48
	// At a slow rate that many successes can take an hour, so a pace also tries again after longestRespiteMs.
	longestRespiteMs = 30_000
)

// trial schedules a test of whether a learned limit has lifted. It counts successes rather than time, so that its
// cost is the same at any rate.
type trial struct {
	wait, respite int
}

func (t *trial) due() bool { return t.wait <= 0 }
func (t *trial) tick()     { t.wait = max(t.wait-1, 0) }

// failed puts off the next trial, by at least atLeast successes.
func (t *trial) failed(atLeast int) {
	t.respite = min(max(firstRespite, t.respite*respiteGrowth), longestRespite)
	t.wait = max(t.respite, atLeast)
}
