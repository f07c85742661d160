package admission

import (
	"math"
	"sync/atomic"
)

// bulkheadFading is how long a Bulkhead's level takes to fall e times, once no request hears it.
const bulkheadFading = 3.0

// addDemand counts requests towards each level that they bear on.
func (c *controller) addDemand(r routing, count float64) {
	c.global.level.Asked += count
	if r.route == nil {
		return
	}
	r.route.level.Asked += count
	if r.route.pool != nil {
		r.route.pool.level.Asked += count
	}
	if r.rare != nil {
		r.rare.level.Asked += count
	}
}

// levelOf is the level that a request is told: its route's, or the whole server's if that is higher.
func (c *controller) levelOf(now seconds, r routing) float64 {
	switch {
	case r.route == nil:
		return c.global.level.Value
	case r.route.pool != nil:
		return max(c.global.level.Value, r.route.levelAt(now))
	}
	return max(c.global.level.Value, r.own().levelAt(now))
}

// fullestLevel is the highest level of any route, or of a Bulkhead that requests have lately used.
func (c *controller) fullestLevel() float64 {
	c.lock()
	defer c.unlock()
	return max(c.global.level.Value, c.highestLevel)
}

func (c *controller) reviewLevels(now, elapsed seconds) {
	c.bulkheadLevel = max(c.bulkheadLevel, float64(c.bulkheadHeard.Swap(0))/100) * math.Exp(-elapsed/bulkheadFading)
	c.highestLevel = c.bulkheadLevel
	for _, r := range c.routes.busy {
		c.highestLevel = max(c.highestLevel, r.levelAt(now))
	}
}

// atomicLevel is a level in hundredths, which may be raised without the lock.
type atomicLevel struct{ atomic.Int32 }

func (a *atomicLevel) raise(level float64) {
	for to := hundredths(level); ; {
		if was := a.Load(); was >= to || a.CompareAndSwap(was, to) {
			return
		}
	}
}

func hundredths(level float64) int32 { return int32(level*100 + 0.5) }
