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
	fmt.Printf("export const SIGNAL_FIELDS = /%s/;\nexport const CONTEXT_FIELDS = /%s/;\n", hint.SignalFields, hint.ContextFields)
	for _, constant := range []struct {
		name  string
		value any
	}{
		{"NEVER", g.Never}, {"DEFAULT", g.Default}, {"DEFAULT_SLOTS", g.DefaultSlots}, {"DEFAULT_MAX_QUEUE", g.DefaultMaxQueue},
		{"ABANDON_MS", g.AbandonMs}, {"MAX_LINGERING", g.MaxLingering}, {"MAX_TEXT_BYTES", g.MaxTextBytes}, {"MAX_FIELD_BYTES", hint.MaxFieldBytes},

		{"SCREENFUL", g.Screenful}, {"FIRST_ANSWER_MS", g.FirstAnswerMs}, {"MAX_SLOTS", g.MaxSlots}, {"WORTHWHILE_GAIN", g.WorthwhileGain},
		{"SECOND_SLOTS", g.SecondSlots}, {"ROUND_MS", g.RoundMs}, {"STALL_MS", g.StallMs}, {"ALONE_MS", g.AloneMs}, {"MAX_NESTED", g.MaxNested}, {"MAX_REMEMBERED", g.MaxRemembered},

		{"WRITE", g.Write}, {"TASK", g.Task}, {"ORDERED", g.Ordered}, {"COLLAPSIBLE", g.Collapsible}, {"KEYED", g.Keyed},
		{"ONE_SHOT", g.OneShot}, {"LIGHT", g.Light}, {"HELD", g.Held}, {"SENT", g.Sent}, {"DELIVERED", g.Delivered},
		{"PRIVATE", g.Private}, {"JUDGED", g.Judged}, {"NESTED", g.Nested}, {"MAY_BE_NESTED", g.MayBeNested},
		{"DURABLE", g.Durable}, {"REPEATED", g.Repeated},
		{"PRIORITIES", map[string]g.Priority{"high": g.High, "auto": g.Auto, "low": g.Low}},

		{"NETWORK_ERROR", g.NetworkError}, {"THREW", g.Threw}, {"RETURNED", g.Returned}, {"TIMED_OUT", g.TimedOut},
		{"TROUBLED", troubled()},
		{"REDIRECTED", g.Redirected}, {"CROSS_ORIGIN", g.CrossOrigin}, {"UNCACHED", g.Uncached}, {"FORCED_CACHE", g.ForcedCache},
		{"ELSEWHERE", g.Elsewhere}, {"OVERSIZE", g.Oversize}, {"RETRY_ASKED", g.RetryAsked}, {"RETRY_DENIED", g.RetryDenied}, {"REFUSAL", g.Refusal},

		{"START", g.Start}, {"DELIVER", g.Deliver}, {"COPY", g.Copy}, {"REJECT", g.Reject}, {"DISCARD", g.Discard}, {"FORGET", g.Forget},
		{"CHECK_PROTOCOL", g.CheckProtocol}, {"WARN_HIDDEN", g.WarnHidden}, {"BROADCAST", g.Broadcast}, {"TIME_OUT", g.TimeOut}, {"REMEMBER", g.Remember},
		{"SWAP", g.Swap}, {"JUDGE", g.Judge}, {"REPLACED", g.Replaced},
		{"VERDICTS", map[g.Verdict]string{
			g.Again: "again", g.Paused: "paused", g.Accepted: "accepted", g.Failed: "failed", g.Strayed: "strayed",
			g.Overtaken: "overtaken", g.Replaced: "replaced",
		}},
		{"UNREAD", g.Unread}, {"READ", g.Read}, {"STREAMING", g.Streaming},
		{"FLUSH", g.Flush}, {"CANCEL", g.Cancel}, {"PAUSE", g.Pause}, {"RESUME", g.Resume},
		{"CODES", g.CodeNames}, {"REASONS", g.ReasonNames},
		{"BACKGROUND", g.Background}, {"HIDING", g.Hiding}, {"CLOSING", g.Closing}, {"LEAVING", g.Leaving},
	} {
		value, err := json.Marshal(constant.value)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("export const %s = %s as const;\n", constant.name, value)
	}
}

func troubled() (statuses []int) {
	for status := g.NetworkError; status < 600; status++ {
		if g.Troubled(status) {
			statuses = append(statuses, status)
		}
	}
	return statuses
}
