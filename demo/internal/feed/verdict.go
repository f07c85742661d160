package feed

import (
	"fmt"
	"math"
	"strings"
)

// noticeable is the least change of backlog in a second that is a trend.
const noticeable = 0.5

// verdict is the server's state in one sentence.
type verdict struct {
	State    string `json:"state"`
	Sentence string `json:"sentence"`
}

// judge describes s, whose backlog changes by trend in a second. A server without a backlog is not called healthy
// while it is failing or refusing requests.
func judge(s *sample, trend float64) verdict {
	var parts []string
	if s.Requests.Overdue > 0 {
		parts = append(parts, count(float64(s.Requests.Overdue), "request"))
	}
	if s.Jobs.Overdue > 0 {
		parts = append(parts, count(float64(s.Jobs.Overdue), "booking"))
	}
	backlog, rates := strings.Join(parts, " and "), s.Requests
	switch {
	case backlog != "" && trend <= -noticeable:
		left := (float64(rates.Overdue) + float64(s.Jobs.Overdue)) / -trend
		return verdict{"draining", fmt.Sprintf("Draining: %s to go, about %s left.", backlog, timeLeft(left))}
	case backlog != "" && s.Jobs.Paused:
		return verdict{"growing", fmt.Sprintf("Growing: %s held until the database answers again.", backlog)}
	case backlog != "":
		return verdict{"growing", fmt.Sprintf("Growing: %s overdue, and the server is not catching up.", backlog)}
	case rates.Failures > 0:
		return verdict{"failing", fmt.Sprintf("Failing: %s a second cannot be answered.", count(rates.Failures, "request"))}
	case rates.Refusals > 0:
		return verdict{"shedding", fmt.Sprintf("Shedding: finishing %s a second and refusing %.0f, so no backlog builds.",
			count(rates.Completions, "request"), math.Ceil(rates.Refusals))}
	case rates.Completions > 0:
		return verdict{"healthy", fmt.Sprintf("Healthy: finishing %s a second, with no backlog.", count(rates.Completions, "request"))}
	}
	return verdict{"healthy", "Healthy: nothing is waiting."}
}

func timeLeft(seconds float64) string {
	if seconds > 90 {
		return count(seconds/60, "minute")
	}
	return count(seconds, "second")
}

func count(n float64, noun string) string {
	if n = math.Ceil(n); n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%.0f %s", n, noun)
}
