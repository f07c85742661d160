package limit

import "fmt"

// Describe says in words what the pace allows.
func (l *Limit) Describe() string {
	switch p := &l.pace; {
	case p.state == Paced:
		return fmt.Sprintf("Paced at %.3g a second, doubling in %.0f passes", p.proved*secondMs, p.span)
	case p.state == Narrowed:
		return fmt.Sprintf("Narrowed to %.0f at once", p.proved)
	case p.state == Searching && p.window > 0:
		return fmt.Sprintf("Searching, and expecting %.0f every %.1f s", p.window, p.periodMs/secondMs)
	default:
		return [...]string{"Open", "Testing", "Searching"}[p.state]
	}
}
