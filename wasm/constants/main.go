// Command constants prints, as TypeScript, the constants that the shim shares with the core.
package main

import (
	"encoding/json"
	"fmt"
	"log"

	g "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/hint"
)

func main() {
	fmt.Println("// Generated from wasm/ by js/build.mjs. Do not edit.")
	fmt.Printf("export const HINT_FIELDS = /%s|%s/;\n", hint.SignalFields, hint.ContextFields)
	for _, constant := range []struct {
		name  string
		value any
	}{
		{"NEVER", g.Never}, {"DEFAULT", g.Default}, {"DEFAULT_SLOTS", g.DefaultSlots}, {"DEFAULT_MAX_QUEUE", g.DefaultMaxQueue},
		{"ABANDON_MS", g.AbandonMs}, {"MAX_LINGERING", g.MaxLingering}, {"MAX_TEXT_BYTES", g.MaxTextBytes}, {"MAX_FIELD_BYTES", hint.MaxFieldBytes},

		{"SIGNAL_NAMES", hint.SignalNames},

		{"WRITE", g.Write}, {"TASK", g.Task}, {"ORDERED", g.Ordered}, {"COLLAPSIBLE", g.Collapsible}, {"KEYED", g.Keyed},
		{"ONE_SHOT", g.OneShot}, {"LIGHT", g.Light}, {"HELD", g.Held}, {"SENT", g.Sent}, {"DELIVERED", g.Delivered},
		{"PRIORITIES", map[string]g.Priority{"high": g.High, "auto": g.Auto, "low": g.Low}},

		{"NETWORK_ERROR", g.NetworkError}, {"THREW", g.Threw}, {"RETURNED", g.Returned},
		{"TROUBLED", troubled(false)}, {"TROUBLED_IF_SIGNALLED", troubled(true)},
		{"REDIRECTED", g.Redirected}, {"CROSS_ORIGIN", g.CrossOrigin}, {"UNCACHED", g.Uncached}, {"FORCED_CACHE", g.ForcedCache},
		{"OVERSIZE", g.Oversize}, {"RETRY_ASKED", g.RetryAsked}, {"RETRY_DENIED", g.RetryDenied},

		{"START", g.Start}, {"DELIVER", g.Deliver}, {"COPY", g.Copy}, {"REJECT", g.Reject}, {"DISCARD", g.Discard}, {"FORGET", g.Forget},
		{"CHECK_PROTOCOL", g.CheckProtocol}, {"WARN_HIDDEN", g.WarnHidden}, {"BROADCAST", g.Broadcast},
		{"CODES", g.CodeNames}, {"REASONS", g.ReasonNames},
		{"BACKGROUND", g.Background}, {"HIDING", g.Hiding}, {"CLOSING", g.Closing},
	} {
		value, err := json.Marshal(constant.value)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("export const %s = %s as const;\n", constant.name, value)
	}
}

func troubled(signalled bool) (statuses []int) {
	for status := g.NetworkError; status < 600; status++ {
		if g.Troubled(status, signalled) {
			statuses = append(statuses, status)
		}
	}
	return statuses
}
