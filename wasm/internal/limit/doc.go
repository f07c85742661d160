// Package limit models one server-side limit or fault: when a call may go, and what an answer teaches.
//
// Three things can hold a call back. A pause is a wait that the server stated. A quota (quota.go) is a count that
// it announces. A wall (wall.go) is a run of different requests turned back with none getting through; while it
// stands, a backlog sends one probe at a time. When a probe passes, the pace (pace.go) learns from how many calls
// passed between this wall and the last, and how long that took:
//
//	            Recovered: a failure, which says nothing of a rate
//	          ┌──────────┐
//	          ▼          │   Searched              Measured
//	┌─────▶ Open ────────┴───────────▶ Searching ───────────▶ Paced ◀─┐ Measured
//	│         │                         │   ▲ │                │  └───┘
//	│         │ Crowded         Crowded │   └─┘ Measured:      │
//	│         ▼                         │       a whole window │
//	│      Narrowed ◀───────────────────┘       at a time      │
//	│         │ Doubted                                Doubted │
//	│         └────────────────▶ Testing ◀─────────────────────┘
//	│ Random                       │ │ Confirmed
//	└──────────────────────────────┘ └──────────▶ the state before
//
// Every state also returns to Open when no wall comes (Lifted), when demand ends before the rate is proved (Rested),
// and when the same calls keep failing while others pass (Random).
//
// How far a guess may hold a call depends on its [Standing]. The files in testdata tell each path as a story.
package limit
