package tabs

import "github.com/flyball/flyball/wasm/internal/limit"

const (
	// turnMs is how long a tab has to take its turn before the next one does: many times a message's delay.
	turnMs = 20
	// maxMissedTurns in a row mark a tab as closed, crashed or frozen, until it is heard from again.
	maxMissedTurns = 3
	// MaxPeers bounds the tabs that take turns in a scope. Any more go without waiting.
	MaxPeers = 32
)

// Turns makes tabs start calls one after another near a limit, where two that started at once could both take
// the last of it. The order is by tab, going round from whichever started last.
type Turns struct {
	// Peers are the other tabs with calls queued in the scope.
	Peers []peer
	last  uint32
	// from is when this tab was first ready and waiting for its turn, or 0.
	from limit.Millis
}

type peer struct {
	tab    uint32
	missed int
}

// Heard notes whether a tab has calls queued.
func (t *Turns) Heard(tab uint32, hasQueue bool) {
	t.keep(func(p *peer) bool { return p.tab != tab })
	if hasQueue && len(t.Peers) < MaxPeers {
		t.Peers = append(t.Peers, peer{tab: tab})
	}
}

func (t *Turns) keep(wanted func(*peer) bool) {
	kept := t.Peers[:0]
	for i := range t.Peers {
		if wanted(&t.Peers[i]) {
			kept = append(kept, t.Peers[i])
		}
	}
	t.Peers = kept
}

// ahead reports whether a tab's turn comes before own's. The subtraction wraps, which closes the circle.
func (t *Turns) ahead(tab, own uint32) bool { return tab-t.last-1 < own-t.last-1 }

// Took records a start by a tab, which may be this one: own.
func (t *Turns) Took(tab, own uint32) {
	if tab == own && t.from != 0 {
		t.keep(func(p *peer) bool {
			if t.ahead(p.tab, own) {
				p.missed++
			}
			return p.missed < maxMissedTurns
		})
	}
	t.last, t.from = tab, 0
}

// At is when this tab may start a call that nothing else is holding back.
func (t *Turns) At(own uint32, now limit.Millis) limit.Millis {
	before := 0
	for _, p := range t.Peers {
		if t.ahead(p.tab, own) {
			before++
		}
	}
	// A wait that something else cut short starts again.
	if t.from == 0 || now > t.from+float64(len(t.Peers)+1)*turnMs+limit.StallMs {
		t.from = now
	}
	return t.from + float64(before)*turnMs
}
