package governor

import "math"

// MaxTextBytes bounds what is passed in at once: a call's URL and keys, a response's fields, or a tab's message.
const MaxTextBytes = 1 << 20

// encoder writes tab messages: little-endian float64s, and texts after their lengths. encoding/binary would bring
// reflect into the module.
type encoder struct{ bytes []byte }

func (e *encoder) numbers(values ...float64) {
	for _, value := range values {
		for bits, i := math.Float64bits(value), 0; i < 8; i++ {
			e.bytes = append(e.bytes, byte(bits>>(8*i)))
		}
	}
}

func (e *encoder) text(s string) {
	e.numbers(float64(len(s)))
	e.bytes = append(e.bytes, s...)
}

// decoder yields zeros once it is broken.
type decoder struct {
	bytes  []byte
	broken bool
}

func (d *decoder) take(n float64) []byte {
	if n > float64(len(d.bytes)) {
		d.bytes, d.broken = nil, true
		return nil
	}
	taken := d.bytes[:int(n)]
	d.bytes = d.bytes[int(n):]
	return taken
}

// number is finite and not negative, whatever was sent.
func (d *decoder) number() float64 {
	const largest = 1e18
	var bits uint64
	for i, b := range d.take(8) {
		bits |= uint64(b) << (8 * i)
	}
	if value := math.Float64frombits(bits); value > 0 {
		return min(value, largest)
	}
	return 0
}

func (d *decoder) count() int   { return int(min(d.number(), math.MaxInt32)) }
func (d *decoder) flag() bool   { return d.number() != 0 }
func (d *decoder) text() string { return string(d.take(d.number())) }

func (d *decoder) path() string {
	path := d.text()
	if path == "" || path[0] != '/' || len(path) > maxPathBytes {
		d.bytes, d.broken = nil, true
	}
	return path
}
