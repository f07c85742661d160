//go:build all

package demo

import (
	"testing"
	"time"
)

func TestNotesSaveAndLoadAfterALongOutage(t *testing.T) {
	t.Parallel()
	notesThroughAnOutage(t, func() { time.Sleep(20 * time.Second) })
}
