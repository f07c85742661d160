package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Processes renew, stall, restart and lose writes or answers in any order. No two may ever trust one partition.
func TestNoPartitionHasTwoHolders(t *testing.T) {
	type process struct {
		leaseHolder
		holds []int
		until time.Time
	}
	rapid.Check(t, func(t *rapid.T) {
		now, stored, born := time.Unix(0, 0), []byte("{}"), 0
		var all []*process
		spawn := func() *process {
			born++
			all = append(all, &process{leaseHolder: leaseHolder{id: fmt.Sprint(born), lease: time.Duration(5+born%2*5) * time.Second}})
			return all[len(all)-1]
		}
		live := []*process{spawn(), spawn(), spawn()}
		renew := func(p *process, written, answered bool, busy int) {
			var r roster
			require.NoError(t, json.Unmarshal(stored, &r))
			mine := p.renew(&r, now, func(n int) bool {
				if n%4 != busy {
					p.holds = slices.DeleteFunc(p.holds, func(held int) bool { return held == n })
				}
				return n%4 != busy
			})
			if written {
				stored, _ = json.Marshal(r)
			}
			if written && answered {
				p.holds, p.until = slices.Clone(mine), now.Add(time.Duration(trusted*float64(p.lease)))
			}
		}
		holders := func() (count [partitions]int) {
			for _, p := range all {
				if now.Before(p.until) {
					for _, n := range p.holds {
						count[n]++
					}
				}
			}
			return count
		}
		for range 20 {
			now = now.Add(time.Duration(rapid.IntRange(0, 4000).Draw(t, "ms")) * time.Millisecond)
			i, fate := rapid.IntRange(0, 2).Draw(t, "process"), rapid.IntRange(0, 9).Draw(t, "fate")
			if fate == 9 {
				live[i] = spawn()
			}
			live[i].leaving = live[i].leaving || fate == 6
			renew(live[i], fate != 8, fate != 7, rapid.IntRange(0, 4).Draw(t, "busy"))
			count := holders()
			require.LessOrEqual(t, slices.Max(count[:]), 1)
		}
		for range 7 {
			now = now.Add(3 * time.Second)
			for _, p := range live {
				p.leaving = false
				renew(p, true, true, -1)
			}
		}
		count := holders()
		assert.Equal(t, [2]int{1, 1}, [2]int{slices.Min(count[:]), slices.Max(count[:])})
		for _, p := range live {
			assert.InDelta(t, partitions/3, len(p.holds), 2)
		}
	})
}

func TestTheSchedulerAcrossALostLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScheduler(t.Context(), 10)
		renew := func(numbers ...int) int { s.hold(numbers, time.Now().Add(time.Second)); return s.currentGeneration() }
		idle := func(why string) { _, ok := s.claim(9, new(breaker).choose); assert.False(t, ok, why) }
		generation := renew(1)
		s.add(generation, 1, 10)
		s.add(generation, 2, 11)
		first, _ := s.claim(9, new(breaker).choose)
		idle("partition 2 is not held")
		assert.False(t, s.release(1), "its job is running")

		renew(1, 2)
		s.add(generation, 2, 12)
		idle("the old feed has passed job 11 by")

		time.Sleep(time.Second)
		generation = renew(1, 2)
		require.ErrorIs(t, context.Cause(first.ctx), errLeaseLost)
		s.add(generation, 1, 10)
		idle("job 10 is still running under the old lease")

		s.end(first, false, 0)
		s.add(renew(1, 2), 1, 10)
		again, _ := s.claim(9, new(breaker).choose)
		assert.EqualValues(t, 10, again.seq)

		s.end(again, false, 0)
		time.Sleep(time.Second)
		idle("the lease has run out")
	})
}

func TestALongJobKeepsItsLease(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Lease: 3 * time.Second})
	id := r.add("k", "long")
	g := &gauge{proceed: make(chan struct{})}
	r.work(g.handle)
	r.await(id, Running)
	join(t, r.conn, r.config).work(g.handle)
	time.Sleep(r.config.Lease * 12 / 10)
	close(g.proceed)
	assert.Equal(t, 1, r.await(id, Done).Attempts)
	assert.EqualValues(t, 1, g.most.Load())
}

func TestALostLeaseCancelsTheJobAndAnotherProcessTakesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Lease: 500 * time.Millisecond})
	var cut atomic.Bool
	r.intercept(func(write func() error) error {
		if cut.Load() {
			return errCut
		}
		return write()
	}, &r.store.leases)
	first, second := r.add("k", "a"), r.add("k", "b")
	cause, wake := make(chan error, 1), make(chan struct{})
	var fence atomic.Uint64
	stop := r.work(func(ctx context.Context, job Job) (any, error) {
		cut.Store(true)
		<-ctx.Done()
		cause <- context.Cause(ctx)
		<-wake
		assert.Less(t, job.Sequence, fence.Load(), "the old job gets past the fence")
		return "stale", nil
	})
	require.ErrorIs(t, receive(t, cause), errLeaseLost)

	var j journal
	join(t, r.conn, Config{}).work(func(ctx context.Context, job Job) (any, error) {
		fence.Store(job.Sequence)
		return j.handle(ctx, job)
	})
	r.await(second, Done)
	close(wake)
	stop()
	assert.Equal(t, []string{"a", "b"}, j.of("k"))
	assert.JSONEq(t, `"a"`, string(r.status(first).Result), "the stale worker's outcome was stored")
}

func TestProcessesShareTheWorkAsTheyComeAndGo(t *testing.T) {
	t.Parallel()
	config := Config{Lease: 3 * time.Second}
	a := newRig(t, config)
	b := join(t, a.conn, config)
	var j journal
	want := map[string][]string{}
	n := 0
	addUntil := func(what string, enough func() bool) {
		a.until(what, func() bool {
			key, name := fmt.Sprint(n%17), fmt.Sprint(n)
			n++
			want[key] = append(want[key], name)
			[]*rig{a, b}[n%2].add(key, name)
			return enough()
		})
	}
	stop := a.work(j.handle)
	addUntil("the first has worked", func() bool { return a.Stats().Done > 10 })
	b.work(j.handle)
	addUntil("the second has a share", func() bool { return b.Stats().Done > 20 })
	stop()
	last := n + 34
	addUntil("every key has more", func() bool { return n == last })
	b.awaitDepth(0)
	assert.Equal(t, want, j.runs)
}

func TestADrainingProcessKeepsOnlyThePartitionsOfItsRunningJobs(t *testing.T) {
	t.Parallel()
	// Neither the lease nor a tenth of it passes in this test.
	r := newRig(t, Config{Grace: time.Hour, Lease: time.Hour})
	long, next := r.add("long", "a"), r.add("long", "b")
	g := &gauge{proceed: make(chan struct{})}
	working, drain := context.WithCancel(t.Context())
	defer spawn(working, func(ctx context.Context) { assert.NoError(t, r.Work(ctx, g.handle)) })()
	finish := sync.OnceFunc(func() { close(g.proceed) })
	defer finish()
	r.until("the long job runs", func() bool { return g.now.Load() == 1 })
	var j journal
	join(t, r.conn, r.config).work(j.handle)

	drain()
	r.until("the peer has all the rest", func() bool {
		return slices.Equal([]int{1, partitions - 1}, r.shares())
	})
	r.await(r.add("other", "c"), Done)
	assert.Equal(t, Queued, r.status(next).State)
	finish()
	r.await(next, Done)
	assert.Equal(t, Status{State: Done, Attempts: 1}, r.status(long))
}

// shares is how many partitions each member of the roster has, fewest first.
func (r *rig) shares() (shares []int) {
	stored, _ := r.store.leases.get(r.t.Context(), rosterName)
	var current roster
	if stored != nil {
		require.NoError(r.t, decodeJSON(stored, &current))
	}
	for _, m := range current.Members {
		shares = append(shares, len(m.Partitions))
	}
	slices.Sort(shares)
	return shares
}

func TestALostRosterTakesNoPartitionFromItsHolder(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	w := &worker{Queue: r.Queue}
	holders := map[string]*member{"peer": {Partitions: []int{7}}}
	require.NoError(t, w.editRoster(t.Context(), patience, func(r *roster) { r.Members = holders }))

	require.NoError(t, r.store.leases.js.DeleteStream(t.Context(), r.store.leases.want.Name))
	r.until("the roster is written again", func() bool {
		return w.editRoster(t.Context(), patience, func(r *roster) { assert.Equal(t, holders, r.Members) }) == nil
	})
}
