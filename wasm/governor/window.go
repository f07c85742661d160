package governor

// windowMargin lengthens an explicit interval by 1%, because requests that leave exactly one interval apart can
// arrive slightly closer.
const windowMargin = 1.01

// window keeps an explicit rate as a sliding window: the times of the last RateLimit starts.
type window struct {
	starts []Millis
	oldest int
}

func (w *window) add(at Millis, config *Config) {
	if len(w.starts) < config.RateLimit {
		w.starts = append(w.starts, at)
	} else {
		w.starts[w.oldest] = at
		w.oldest = (w.oldest + 1) % len(w.starts)
	}
}

func (w *window) opensAt(config *Config) Millis {
	if config.RateLimit == 0 || len(w.starts) < config.RateLimit {
		return 0
	}
	return w.starts[w.oldest] + config.RateIntervalMs*windowMargin
}

// recent returns how many starts are still inside the window, and the time of the last.
func (w *window) recent(now Millis, config *Config) (n int, last Millis) {
	for _, at := range w.starts {
		if at+config.RateIntervalMs > now {
			n, last = n+1, max(last, at)
		}
	}
	return n, last
}
