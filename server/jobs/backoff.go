package jobs

import (
	"math/rand/v2"
	"time"
)

const maxBackoff = 5 * time.Minute

// backoff is the wait after a job's nth failed attempt.
func backoff(first time.Duration, n int) time.Duration {
	wait := longestBackoff(first, n)
	return wait - rand.N(wait/2+1)
}

func longestBackoff(first time.Duration, n int) time.Duration {
	wait := first
	for ; n > 1 && wait < maxBackoff; n-- {
		wait = min(2*wait, maxBackoff)
	}
	return wait
}
