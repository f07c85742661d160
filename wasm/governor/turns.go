package governor

import "slices"

const (
	// turnMs is how long a tab has to take its turn before the next one does: many times a message's delay.
	turnMs = 20
	// maxMissedTurns in a row mark a tab as closed, crashed or frozen, until it is heard from again.
	maxMissedTurns = 3
	// maxPeers bounds the tabs that take turns in a scope. Any more go without waiting.
	maxPeers = 32
)

// turns makes tabs start calls one after another near a limit, where two that started at once could both take
// the last of it. The order is by Tab, going round from whichever started last.
type turns struct {
	// peers are the other tabs with calls queued in this scope.
	peers []peer
	last  uint32
	// from is when this tab was first ready and waiting for its turn, or 0.
	from Millis
	// asked means that the others have been told that this tab has calls queued.
	asked bool
	// remote means that the scope may hold other tabs' flights.
	remote bool
}

type peer struct {
	tab    uint32
	missed int
}

func (t *turns) heard(tab uint32, hungry bool) {
	t.peers = slices.DeleteFunc(t.peers, func(p peer) bool { return p.tab == tab })
	if hungry && len(t.peers) < maxPeers {
		t.peers = append(t.peers, peer{tab: tab})
	}
}

// ahead reports whether a tab's turn comes before own's. The subtraction wraps, which closes the circle.
func (t *turns) ahead(tab, own uint32) bool { return tab-t.last-1 < own-t.last-1 }

// took records a start by a tab, or with 0, by this one.
func (t *turns) took(tab, own uint32) {
	if tab == 0 && t.from != 0 {
		for i := range t.peers {
			if t.ahead(t.peers[i].tab, own) {
				t.peers[i].missed++
			}
		}
		t.peers = slices.DeleteFunc(t.peers, func(p peer) bool { return p.missed >= maxMissedTurns })
	}
	if tab == 0 {
		tab = own
	}
	t.last, t.from = tab, 0
}

// turnAt is when this tab may start a call that nothing else is holding back.
func (g *Governor) turnAt(s *scope, r *route, high bool) Millis {
	t := &s.turns
	if g.config.RateLimit == 0 && (high || r.reach == nil || !r.reach.tight(len(t.peers)+1)) {
		return 0
	}
	before := 0
	for _, p := range t.peers {
		if t.ahead(p.tab, g.config.Tab) {
			before++
		}
	}
	// A wait that something else cut short starts again.
	if t.from == 0 || g.now > t.from+float64(len(t.peers)+1)*turnMs+stallMs {
		t.from = g.now
	}
	return t.from + float64(before)*turnMs
}
