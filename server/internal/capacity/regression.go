package capacity

import "math"

// regression is a straight line fitted by least squares.
type regression struct{ count, x, y, xx, xy, yy float64 }

func (r *regression) add(x, y float64) {
	*r = regression{r.count + 1, r.x + x, r.y + y, r.xx + x*x, r.xy + x*y, r.yy + y*y}
}

// slope also returns its standard error, which is infinite while x has not varied.
func (r *regression) slope() (slope, noise float64) {
	xx, xy, yy := r.xx-r.x*r.x/r.count, r.xy-r.x*r.y/r.count, r.yy-r.y*r.y/r.count
	if r.count < 3 || xx <= 1e-9*r.xx {
		return 0, never
	}
	return xy / xx, math.Sqrt(max(0, yy-xy*xy/xx) / (r.count - 2) / xx)
}

// fade halves the weight of the points so far, once there are most of them.
func (r *regression) fade(most float64) {
	if r.count >= most {
		*r = regression{r.count / 2, r.x / 2, r.y / 2, r.xx / 2, r.xy / 2, r.yy / 2}
	}
}
