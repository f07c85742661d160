package governor

const (
	// maxSlots bounds adaptive concurrency at the streams that HTTP/2 servers commonly allow.
	maxSlots = 96

	// Throughput is measured over at least roundSamples answers and roundMs. Twice the slots must give worthwhileGain
	// times as much to be kept: well clear of noise, and reached when latency rises by less than two fifths.
	roundSamples   = 24
	roundMs        = 20
	worthwhileGain = 1.4
	// After a comparison that changes nothing, the next waits this many rounds, doubling up to longestRest.
	firstRest   = 4
	longestRest = 64
	// settleMs without a backlog, or since a refusal, is when growth is forgotten or may begin again.
	settleMs = 10_000

	// Slots held this long with no newer attempt are taken to be long polls, and one more call may pass them.
	stallMs        = 1000
	longestStallMs = 3000
	// With HTTP/2 or 3 the browser has no queue of its own, so up to multiplexedSlots that takes much less.
	multiplexedStallMs = 150
	multiplexedSlots   = 32

	// From crowdedLevel up to a full server, the slots fall in a straight line to fewestSlots.
	crowdedLevel = 0.85
	fewestSlots  = 2
	// reserveFrom is the fewest slots of which one is kept for high priority.
	reserveFrom = 3
)

// slots is a scope's concurrency limit. When adaptive, it compares throughput at neighbouring limits.
type slots struct {
	limit       int
	adaptive    bool
	multiplexed bool
	checks      int
	interactive interactive
	// stalledMs follows the fastest answer, so that a server that is merely slow is not sent more.
	fastestMs, stalledMs Millis

	// The round under way. The first answers after a change belong to the old limit and are not counted.
	answers int
	from    Millis
	// previousLimit, if not 0, is the limit that this round is being compared with.
	previousLimit  int
	previousRate   float64
	lastWentUp     bool
	rest, nextRest int
	busyAt         Millis
	growAfter      Millis
}

func newSlots(explicit int, tasks bool) slots {
	if explicit > 0 {
		return slots{limit: explicit}
	}
	return slots{limit: DefaultSlots, adaptive: !tasks, stalledMs: stallMs}
}

// Multiplexed reports that a call's origin speaks HTTP/2 or 3.
func (g *Governor) Multiplexed(id ID) {
	if c := g.find(id); c != nil {
		c.scope.slots.multiplexed = true
		g.touch(c.scope)
	}
}

// checkProtocol is true when slots first run out, and once more after an answer, which may have revealed it.
func (s *slots) checkProtocol() bool {
	if !s.adaptive || s.multiplexed || s.checks == 2 || s.checks == 1 && s.fastestMs == 0 {
		return false
	}
	s.checks++
	return true
}

// crowding is how far the server's level is into the range where slots are given up, from 0 to 1.
func (s *scope) crowding(now Millis) float64 {
	if level, _ := s.level.current(now); level > crowdedLevel {
		return (level - crowdedLevel) / (1 - crowdedLevel)
	}
	return 0
}

func (s *scope) limit(now Millis) int {
	limit := s.slots.limit
	if limit > fewestSlots {
		limit -= int(s.crowding(now) * float64(limit-fewestSlots))
	}
	return limit
}

// slotAt is when a slot will be free if no attempt ends first.
func (s *scope) slotAt(now Millis, high bool) Millis {
	limit, at := s.slots.limit, Never
	if s.level.heard {
		if limit = s.limit(now); limit < s.slots.limit {
			at = s.level.heardAt + levelFreshMs + 1
		}
	}
	if until := s.slots.interactive.until; !high && limit >= reserveFrom && until > now {
		limit--
		at = min(at, until)
	}
	if s.inFlight < limit {
		return now
	}
	if !s.slots.adaptive || s.inFlight >= maxSlots {
		return at
	}
	young, ageMs := 1, s.slots.stalledMs
	if s.slots.multiplexed && s.inFlight < multiplexedSlots && limit >= DefaultSlots-1 {
		young, ageMs = limit, multiplexedStallMs
	}
	for n := s.flights.Tail; n != nil; n = n.Previous {
		if n.Item.tab == 0 {
			if young--; young == 0 {
				if stalledAt := n.Item.sentAt + ageMs; stalledAt < at {
					return stalledAt
				}
				break
			}
		}
	}
	return at
}

func (s *slots) landed(result result, latencyMs Millis, inFlight int, crowding float64, now Millis) {
	if !s.adaptive || result == abandoned {
		return
	}
	if result == passed && (s.fastestMs == 0 || latencyMs+1 < s.fastestMs) {
		s.fastestMs, s.stalledMs = latencyMs+1, clamp(2*latencyMs, stallMs, longestStallMs)
	}
	if result != passed {
		s.growAfter = now + settleMs
	}
	if now < s.growAfter || crowding > 0 || now-s.busyAt > settleMs+latencyMs {
		s.limit, s.previousLimit, s.answers, s.rest, s.nextRest = DefaultSlots, 0, 0, 0, 0
		s.busyAt = now
		return
	}
	if inFlight < s.limit-1 {
		s.answers = 0
		return
	}
	s.busyAt = now
	s.answers++
	counted := s.answers - s.limit
	if counted == 0 {
		s.from = now
	}
	// Whole waves only: answers that come in bunches would otherwise flatter a round that ends early in one.
	if counted >= max(roundSamples, 2*s.limit) && counted%s.limit == 0 && now-s.from >= roundMs {
		s.endRound(float64(counted)/(now-s.from), now)
		s.answers = 0
	}
}

func (s *slots) endRound(rate float64, now Millis) {
	if s.previousLimit != 0 {
		wentUp := s.limit > s.previousLimit
		s.lastWentUp = wentUp
		if wentUp && rate < s.previousRate*worthwhileGain || !wentUp && s.previousRate >= rate*worthwhileGain {
			s.limit, s.previousLimit = s.previousLimit, 0
			s.nextRest = min(max(firstRest, 2*s.nextRest), longestRest)
			s.rest = s.nextRest
			return
		}
		s.previousLimit, s.nextRest = 0, 0
		s.compare(wentUp, rate, now)
		return
	}
	if s.rest--; s.rest < 0 {
		s.compare(!s.lastWentUp || s.limit == DefaultSlots, rate, now)
	}
}

func (s *slots) compare(up bool, rate float64, now Millis) {
	next := s.limit / 2
	if up {
		// Under HTTP/1.1 extra attempts wait in the browser, where a high-priority call could not pass them.
		if next = s.limit * 2; s.interactive.until > now && !s.multiplexed {
			return
		}
	}
	if next >= DefaultSlots && next <= maxSlots {
		s.previousLimit, s.previousRate, s.limit = s.limit, rate, next
	} else {
		s.lastWentUp, s.rest = up, firstRest
	}
}
