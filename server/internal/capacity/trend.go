package capacity

import "math"

// trend is a straight line fitted by least squares.
type trend struct{ count, x, y, xx, xy, yy float64 }

func (t *trend) add(x, y float64) {
	*t = trend{t.count + 1, t.x + x, t.y + y, t.xx + x*x, t.xy + x*y, t.yy + y*y}
}

// slope also returns its standard error, which is infinite while x has not varied.
func (t *trend) slope() (slope, noise float64) {
	xx, xy, yy := t.xx-t.x*t.x/t.count, t.xy-t.x*t.y/t.count, t.yy-t.y*t.y/t.count
	if t.count < 3 || xx <= 1e-9*t.xx {
		return 0, never
	}
	return xy / xx, math.Sqrt(max(0, yy-xy*xy/xx) / (t.count - 2) / xx)
}

// fade halves the weight of the points so far, once there are most of them.
func (t *trend) fade(most float64) {
	if t.count >= most {
		*t = trend{t.count / 2, t.x / 2, t.y / 2, t.xx / 2, t.xy / 2, t.yy / 2}
	}
}
