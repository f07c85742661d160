package stage

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/tracing"
	"github.com/chromedp/chromedp"
)

type traceEvent struct {
	Name     string
	Pid, Tid int
	// Microseconds: when it began, and the processor time that its thread spent on it.
	Ts, Tdur float64
}

// Tasks runs work under Chromium's tracing, and returns the processor time in milliseconds of each main-thread
// task that began between the page's performance marks "begin" and "end". Processor time leaves out the turns
// that other programs had, and includes garbage collection.
func (p *Page) Tasks(work func() error) ([]float64, error) {
	var events []traceEvent
	complete := make(chan struct{})
	err := chromedp.Listen(p.Ctx, func(event any) {
		switch event := event.(type) {
		case *tracing.EventDataCollected:
			for _, raw := range event.Value {
				var e traceEvent
				if json.Unmarshal(raw, &e) == nil {
					events = append(events, e)
				}
			}
		case *tracing.EventTracingComplete:
			close(complete)
		}
	})
	if err != nil {
		return nil, err
	}
	// The timeline's tasks include the microtasks that follow them, which those of "toplevel" do not.
	config := &tracing.TraceConfig{IncludedCategories: []string{"disabled-by-default-devtools.timeline", "blink.user_timing"}, ExcludedCategories: []string{"*"}}
	if _, err := chromedp.Call(p.Ctx, tracing.Start, tracing.StartParams{TraceConfig: config}); err != nil {
		return nil, err
	}
	worked := work()
	if _, err := chromedp.Call(p.Ctx, tracing.End, cdp.Empty{}); err != nil || worked != nil {
		return nil, errors.Join(worked, err)
	}
	select {
	case <-complete:
		return tasksBetweenMarks(events)
	case <-p.Ctx.Done():
		return nil, p.Ctx.Err()
	}
}

func tasksBetweenMarks(events []traceEvent) ([]float64, error) {
	first := slices.IndexFunc(events, func(e traceEvent) bool { return e.Name == "begin" })
	last := slices.IndexFunc(events, func(e traceEvent) bool { return e.Name == "end" })
	if first < 0 || last < 0 {
		return nil, errors.New(`the trace lacks the marks "begin" and "end"`)
	}
	begin, end := events[first], events[last]
	var tasks []float64
	for _, e := range events {
		if e.Name == "RunTask" && e.Pid == begin.Pid && e.Tid == begin.Tid && e.Ts > begin.Ts && e.Ts < end.Ts {
			tasks = append(tasks, e.Tdur/1000)
		}
	}
	if len(tasks) == 0 || slices.Max(tasks) == 0 {
		return nil, errors.New("the trace has no timed tasks")
	}
	return tasks, nil
}

// Median returns the middle value, or the upper of the two.
func Median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
