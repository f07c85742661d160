package feed

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// verdict is the server's state in one sentence.
type verdict struct {
	State    string `json:"state"`
	Sentence string `json:"sentence"`
}

// judge names the worst that is true of s. A backlog drains only when work finishes faster than it arrives:
// callers who give up do not count.
func judge(s *sample, now time.Time, requests, bookings *backlog) verdict {
	say := func(state, format string, args ...any) verdict { return verdict{state, fmt.Sprintf(format, args...)} }
	var parts []string
	var behind, left time.Duration
	for _, kind := range []struct {
		noun string
		*backlog
	}{{"request", requests}, {"booking", bookings}} {
		if kind.trend != none {
			parts = append(parts, count(float64(kind.overdue), kind.noun))
			behind, left = max(behind, now.Sub(kind.since)), max(left, kind.left)
		}
	}
	late, worst, rates := strings.Join(parts, " and "), max(requests.trend, bookings.trend), s.Requests
	switch {
	case s.DatabaseDown:
		return say("down", "The database is down.%s%s",
			mention(rates.Failures, " Requests fail at %.0f a second."), mention(float64(s.Jobs.Waiting), " Bookings held for it: %.0f."))
	case s.BrokerDown:
		return say("down", "The queue's broker is down, so bookings cannot be taken.")
	case worst == growing:
		return say("growing", "Growing: %s overdue, and behind for %s.%s", late, span(behind), givingUp(s))
	case worst == stuck:
		return say("stuck", "Stuck: %s overdue, and behind for %s.%s", late, span(behind), givingUp(s))
	case worst == draining:
		return say("draining", "Draining: %s to go, about %s left.", late, span(left))
	case rates.Failures > 0:
		return say("failing", "Failing: %s a second cannot be answered.", count(rates.Failures, "request"))
	case rates.Refusals > 0:
		return say("shedding", "Shedding: answering %s a second and refusing %.0f, so no backlog builds.",
			count(rates.Completions, "request"), math.Ceil(rates.Refusals))
	case rates.Completions > 0:
		return say("healthy", "Healthy: answering %s a second, with no backlog.", count(rates.Completions, "request"))
	}
	return say("healthy", "Healthy: nothing is overdue.")
}

func givingUp(s *sample) string {
	return mention(s.Requests.Cancellations, " Callers give up at %.0f a second.")
}

// mention formats n, unless it is zero.
func mention(n float64, format string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(format, math.Ceil(n))
}

func span(d time.Duration) string {
	if d > 90*time.Second {
		return count(math.Round(d.Minutes()), "minute")
	}
	return count(max(1, math.Round(d.Seconds())), "second")
}

func count(n float64, noun string) string {
	if n = math.Ceil(n); n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%.0f %s", n, noun)
}
