package lab

import (
	"cmp"
	"fmt"
)

// The bounds keep the lab to what a laptop bears: at most about 1,000 searches a second.
const (
	maxTypists  = 600
	maxBookings = 50
	maxDelayMs  = 1000
)

// settings are the lab's controls. web/feed.ts declares the same shape.
type settings struct {
	Typists int `json:"typists"`
	// Client is a key of clients, or mixed.
	Client string `json:"client"`
	// Bookings is how many the lab makes in a second.
	Bookings  int  `json:"bookings"`
	DelayMs   int  `json:"delayMs"`
	Stopped   bool `json:"stopped"`
	Admission bool `json:"admission"`
}

// mixed is the client of a crowd that has as many typists of each kind.
const mixed = "mixed"

var calm = settings{Client: "flyball", Admission: true}

// fault says what is wrong with s, if anything.
func (s settings) fault() string {
	if clients[s.Client] == nil && s.Client != mixed {
		return fmt.Sprintf(`"client" must be "plain", "debounce", "flyball" or "mixed", got %.40q.`, s.Client)
	}
	return cmp.Or(
		within("typists", s.Typists, maxTypists),
		within("bookings", s.Bookings, maxBookings),
		within("delayMs", s.DelayMs, maxDelayMs))
}

func within(name string, value, most int) string {
	if value < 0 || value > most {
		return fmt.Sprintf("%q must be from 0 to %d, got %d.", name, most, value)
	}
	return ""
}
