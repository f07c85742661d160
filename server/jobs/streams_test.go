package jobs

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const month = 30 * 24 * time.Hour

func (r *rig) settings(t *table) jetstream.StreamConfig {
	stream, err := t.js.Stream(r.t.Context(), t.want.Name)
	require.NoError(r.t, err)
	return stream.CachedInfo().Config
}

// operate changes a stream as its operator might.
func (r *rig) operate(t *table, change func(*jetstream.StreamConfig)) {
	config := r.settings(t)
	change(&config)
	_, err := t.js.UpdateStream(r.t.Context(), config)
	require.NoError(r.t, err)
}

func TestOpeningNeverLosesAKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{KeyTTL: month})
	first := r.finishAndClose("k", "a")
	time.Sleep(100 * time.Millisecond)

	for _, config := range []Config{{}, {MaxAge: time.Millisecond, KeyTTL: 100 * time.Millisecond}} {
		other := join(t, r.conn, config)
		assert.Equal(t, month, r.settings(&r.store.progress).MaxAge)
		assert.Equal(t, first, other.add("k", "a"))
	}
}

func TestOpeningRaisesKeyTTLAndLeavesNoLimitAlone(t *testing.T) {
	t.Parallel()
	r := join(t, newRig(t, Config{}).conn, Config{KeyTTL: month})
	assert.Equal(t, month, r.settings(&r.store.progress).MaxAge)

	r.operate(&r.store.progress, func(c *jetstream.StreamConfig) { c.MaxAge = 0 })
	join(t, r.conn, Config{})
	assert.Zero(t, r.settings(&r.store.progress).MaxAge)
}

func TestARunningProcessRestoresSettingsThatWouldLoseJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{KeyTTL: month})
	r.operate(&r.store.progress, func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour })
	r.operate(&r.store.waiting, func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour })
	r.until("both are back", func() bool {
		return r.settings(&r.store.progress).MaxAge == month && r.settings(&r.store.waiting).MaxAge == 0
	})
}
