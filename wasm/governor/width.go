package governor

// A limit on connections does not refuse a request below it, and does refuse one above. After strayRefusals below
// it, if they number half the failed trials, the limit is taken to be a rate instead.
const strayRefusals = 3

// width is a learned limit on requests at once: the first guess when requests are turned back in a crowd.
type width struct {
	limit     int // 0 when there is none
	loweredAt Millis
	grow      trial

	since                        Millis
	passes, strays, failedTrials int
	// lucky means that one trial has passed. It takes two, since a request may end while a trial is on its way.
	lucky bool
}

func (w *width) opensAt(r *reach, stalledAt Millis) Millis {
	switch {
	case w.limit == 0 || r.inFlight < w.limit:
		return 0
	case r.inFlight == w.limit && w.grow.due():
		// Between two others, so that a limit on rate, which minds bunches, is not mistaken for this kind.
		return r.lastStartAt + r.latencyMs/float64(w.limit+1)
	}
	return stalledAt
}

// begin reports whether a start with inFlight others is a trial.
func (w *width) begin(inFlight int) bool { return w.limit > 0 && inFlight >= w.limit }

func (w *width) passed(f *flight) {
	if w.limit == 0 {
		return
	}
	w.passes++
	w.grow.tick()
	if f.widens && f.sentAt > w.loweredAt {
		if w.lucky = !w.lucky; w.lucky {
			return
		}
		if w.limit++; w.limit > multiplexedSlots {
			*w = width{}
		}
	}
}

// refused narrows to the others that are still in flight. If the refusals do not fit a limit of this kind, it
// returns the mean gap between successes, as a first guess at the rate.
func (w *width) refused(f *flight, others int, now Millis) (gapMs Millis) {
	w.lucky = false
	switch {
	case w.limit == 0:
		*w = width{limit: max(others, 1), since: now}
		w.grow.failed(0)
	case f.widens:
		w.failedTrials++
		w.grow.failed(0)
		return 0
	default:
		if f.sentAt > w.loweredAt {
			w.strays++
		}
		w.limit = max(min(w.limit, others), 1)
		w.grow.wait = max(w.grow.wait, firstRespite)
	}
	w.loweredAt = now
	if w.strays >= strayRefusals && 2*w.strays >= w.failedTrials && w.passes > 0 {
		return (now - w.since) / float64(w.passes)
	}
	return 0
}
