package governor

// releaseMs is about how long an answer holds its slot when its body is small.
const releaseMs = 5

// width is a learned limit on requests at once: the first guess when requests are turned back in a crowd.
type width struct {
	limit                 int // 0 when there is none
	loweredAt, answeredAt Millis
	grow                  trial
	trying                bool

	// lucky means that one trial has passed. It takes two, since a request may end while a trial is on its way.
	lucky bool
}

func (w *width) opensAt(r *reach, stalledAt Millis) Millis {
	switch {
	case w.limit == 0 || r.inFlight < w.limit:
		return 0
	case r.inFlight == w.limit && w.grow.due() && !w.trying:
		// Between two others, so that a limit on rate, which minds bunches, is not mistaken for this kind.
		// And not just after an answer, whose slot is about to be freed: that would test nothing.
		return max(r.lastStartAt+r.latencyMs/float64(w.limit+1), w.answeredAt+releaseMs)
	}
	return stalledAt
}

// begin reports whether a start with inFlight others is a trial.
func (w *width) begin(inFlight int) bool {
	widens := w.limit > 0 && inFlight >= w.limit
	w.trying = w.trying || widens
	return widens
}

// ended notes that a flight is over, however it went.
func (w *width) ended(f *flight) { w.trying = w.trying && !f.widens }

func (w *width) passed(f *flight, now Millis) {
	if w.limit == 0 {
		return
	}
	w.ended(f)
	w.grow.tick()
	w.answeredAt = now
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
// returns the gap between starts at this width, as a first guess at the rate.
func (w *width) refused(f *flight, others int, latencyMs, now Millis) (gapMs Millis) {
	w.lucky = false
	switch {
	case w.limit == 0:
		*w = width{limit: max(others, 1)}
		w.grow.failed(0)
	case f.widens:
		w.grow.failed(0)
		return 0
	default:
		// A limit on connections does not refuse a request below it, so a rate may be at work too.
		if f.sentAt > w.loweredAt {
			gapMs = latencyMs / float64(w.limit)
		}
		w.limit = max(min(w.limit, others), 1)
		w.grow.wait = firstRespite
	}
	w.loweredAt = now
	return gapMs
}
