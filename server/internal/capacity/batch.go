package capacity

import "math"

// batch is a sample in the making, of requests chosen as they are admitted.
type batch struct {
	id                       uint32
	size, vacancies, running int
	excused, unserved        int
	sum                      PoolMark // over the running members
	ended                    sample
}

func (b *batch) run(m PoolMark, sign float64) {
	b.running += int(sign)
	b.sum.Start += sign * m.Start
	b.sum.usual += sign * m.usual
	b.sum.concurrency += sign * m.concurrency
}

// sofar counts the running members at a little more than their age, or than is typical if they are younger than that.
func (b *batch) sofar(now seconds) sample {
	s := b.ended
	if running := float64(b.running); running > 0 {
		m, typical := PoolMark{usual: b.sum.usual / running, concurrency: b.sum.concurrency / running}, 0.0
		if s.count > 0 {
			typical = s.slowness() * math.Exp(m.usual)
		}
		s.add(math.Hypot(now-b.sum.Start/running, typical), m, running)
	}
	return s
}

func (p *Pool) open(b *batch, least int) {
	p.batches++
	size := max(least, p.limit/2)
	*b = batch{id: p.batches, size: size, vacancies: size}
}

// extend adds a vacancy if latencies have proved too uneven for a batch of this size to say much.
func (b *batch) extend() {
	if spread := b.ended.spread(); b.vacancies == 0 && b.size < refiningBatch && float64(b.size) < refiningBatch*spread*spread {
		b.size++
		b.vacancies++
	}
}

// done does not wait for the slowest quarter, who may be long polls.
func (b *batch) done() bool {
	return b.vacancies == 0 && float64(b.running) <= b.ended.count/3 && 2*b.ended.count >= float64(b.size)
}

// timedOut reports whether, beyond the usual share, half of its members went unserved. Their latency is then unknown.
func (b *batch) timedOut(usual float64) bool { return float64(b.unserved) >= (1+usual)/2*b.ended.count }

// counter measures the rate at which requests have been ending.
type counter struct {
	ends     float64
	from, to seconds
}

func (c *counter) add(now seconds) {
	const longest = 1024
	switch c.to = now; c.ends {
	case 0:
		c.from = now
	case longest:
		c.ends, c.from = c.ends/2, (c.from+now)/2
	}
	c.ends++
}

func (c counter) rate() float64 { return (c.ends - 1) / (c.to - c.from) }
