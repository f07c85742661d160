package pressure

import (
	"math"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// staleHeap is how long a high reading may stand without a collection to confirm it.
const staleHeap = time.Second

// cgroupLimit is the container's memory limit. Outside Linux, or without a limit, there is none.
var cgroupLimit = sync.OnceValue(func() uint64 {
	limit, err := memlimit.FromCgroup()
	if err != nil {
		return math.MaxUint64
	}
	return limit
})

// heap reads the live heap as a share of GOMEMLIMIT or the cgroup's limit, whichever is lower.
type heap struct {
	samples     []metrics.Sample
	cycles      uint64
	collectedAt time.Time
}

func newHeap() *heap {
	cgroupLimit() // Read the files now, not inside a request.
	return &heap{samples: []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gomemlimit:bytes"}, {Name: "/gc/cycles/total:gc-cycles"},
	}}
}

func (h *heap) read() float64 {
	metrics.Read(h.samples)
	live, limit, cycles := h.samples[0].Value.Uint64(), h.samples[1].Value.Uint64(), h.samples[2].Value.Uint64()
	share := float64(live) / float64(max(1, min(limit, cgroupLimit())))
	switch now := time.Now(); {
	case cycles != h.cycles:
		h.cycles, h.collectedAt = cycles, now
	case share > memoryTight && now.Sub(h.collectedAt) > staleHeap:
		// Only a collection updates the live heap, and a process that refuses its work allocates too little to
		// cause one: it would go on refusing for minutes after the memory was freed.
		h.collectedAt = now
		go runtime.GC()
	}
	return share
}
