package limit

// A server that limits connections counts a response until its body has been read. For a stream that is nearly all of
// its time, so a wall that rises among open bodies is tried again when one of them ends.

const (
	// bodyProbeMs is how long such a wall waits for one to end. They may be event streams, which never do.
	bodyProbeMs = 2000
	// bodyFade is what is left of the longest body's time after each further one.
	bodyFade = 0.9
)

// MayCountBodies reports whether open bodies could be what holds calls back.
func (l *Limit) MayCountBodies() bool {
	return l.pace.state == Narrowed || l.wall.standing && l.wall.cause == Refused && l.pace.state <= Searching
}

// Bodies sets how many responses are still being read.
func (l *Limit) Bodies(open float64) {
	if l.bodies = open; l.wall.standing && l.wall.bodies >= 0 {
		l.wall.bodies = max(l.wall.bodies, open)
	}
}

// BodyEnded takes the time from a request to the end of its body.
func (l *Limit) BodyEnded(ms Millis) { l.bodyMs = max(bodyFade*l.bodyMs, ms) }

// streaming reports whether the wall stands among bodies that take much longer than their headers, as far as is known.
func (w *wall) streaming(l *Limit) bool {
	return w.bodies > 0 && (l.bodyMs == 0 || l.bodyMs > 2*l.latency)
}

// bodyEnded reports whether one of those has ended.
func (w *wall) bodyEnded(l *Limit) bool { return w.streaming(l) && l.bodies < w.bodies }
