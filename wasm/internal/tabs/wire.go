package tabs

import "math"

// A message is little-endian float64s, and texts after their lengths. encoding/binary would bring reflect into the
// module. One codec both writes and reads, so that each record's layout stands once.
type codec struct {
	bytes   []byte
	reading bool
	// broken means that reading ran out of bytes, or met a bad path. All that is read after that is zero.
	broken bool
}

func (c *codec) take(n float64) []byte {
	if n > float64(len(c.bytes)) {
		c.bytes, c.broken = nil, true
		return nil
	}
	taken := c.bytes[:int(n)]
	c.bytes = c.bytes[int(n):]
	return taken
}

// numbers are read as finite and not negative, whatever was sent.
func (c *codec) numbers(values ...*float64) {
	const largest = 1e18
	for _, value := range values {
		if !c.reading {
			for bits, i := math.Float64bits(*value), 0; i < 8; i++ {
				c.bytes = append(c.bytes, byte(bits>>(8*i)))
			}
			continue
		}
		var bits uint64
		for i, b := range c.take(8) {
			bits |= uint64(b) << (8 * i)
		}
		if *value = min(math.Float64frombits(bits), largest); !(*value > 0) {
			*value = 0
		}
	}
}

// whole returns a count, or the one that it reads, up to most.
func (c *codec) whole(value, most uint32) uint32 {
	number := float64(value)
	c.numbers(&number)
	return uint32(min(number, float64(most)))
}

func (c *codec) ids(values ...*uint32) {
	for _, value := range values {
		*value = c.whole(*value, math.MaxUint32)
	}
}

func (c *codec) flags(values ...*bool) {
	for _, value := range values {
		var bit uint32
		if *value {
			bit = 1
		}
		*value = c.whole(bit, 1) == 1
	}
}

func (c *codec) text(s *string) {
	length := float64(len(*s))
	if c.numbers(&length); c.reading {
		*s = string(c.take(length))
	} else {
		c.bytes = append(c.bytes, *s...)
	}
}
