package proxy

import (
	"encoding/binary"
	"math"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/quota/redis"
)

func newClient(t *testing.T) *goredis.Client {
	options, err := goredis.ParseURL(startRedis(t, socketDir(t)).URL)
	require.NoError(t, err)
	client := goredis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return client
}

func take(t *testing.T, store *redis.Store, client string, limit int, window time.Duration) (bool, float64) {
	t.Helper()
	granted, tokens, err := store.Take(t.Context(), client, limit, window)
	require.NoError(t, err)
	return granted, tokens
}

func TestBucketsAreKeptApartUnderKeysThatExpireAndHideTheClient(t *testing.T) {
	t.Parallel()
	client := newClient(t)
	shop, blog := redis.New(client, "shop"), redis.New(client, "blog")
	for _, want := range []bool{true, false} {
		for i, ask := range []func() (bool, float64){
			func() (bool, float64) { return take(t, shop, "ann@example.com", 1, time.Hour) },
			func() (bool, float64) { return take(t, shop, "bob@example.com", 1, time.Hour) },
			func() (bool, float64) { return take(t, shop, "ann@example.com", 1, 59*time.Minute) },
			func() (bool, float64) { return take(t, blog, "ann@example.com", 1, time.Hour) },
		} {
			granted, _ := ask()
			assert.Equal(t, want, granted, i)
		}
	}
	granted, tokens := take(t, shop, "ann@example.com", 2, time.Hour)
	assert.True(t, granted)
	assert.InDelta(t, 1, tokens, 0)

	keys := client.Keys(t.Context(), "*").Val()
	assert.Len(t, keys, 5)
	for _, key := range keys {
		assert.Regexp(t, `^flyball:quota:[\w-]{24}$`, key)
		assert.InDelta(t, 44, client.PTTL(t.Context(), key).Val().Minutes(), 17, "until the bucket is full")
	}
}

func TestABucketRefillsByTheServersClock(t *testing.T) {
	t.Parallel()
	client := newClient(t)
	store := redis.New(client, "")
	take(t, store, "ann", 10, 10*time.Hour)
	key := client.RandomKey(t.Context()).Val()
	emptiedAt := func(offset time.Duration) string {
		at := float64(client.Time(t.Context()).Val().Add(offset).UnixMicro())
		value := string(binary.LittleEndian.AppendUint64(make([]byte, 8), math.Float64bits(at)))
		require.NoError(t, client.Set(t.Context(), key, value, 0).Err())
		return value
	}
	for offset, want := range map[time.Duration]float64{-30 * time.Minute: 0.5, -210 * time.Minute: 2.5, -100 * time.Hour: 9, time.Hour: 0} {
		before := emptiedAt(offset)
		granted, tokens := take(t, store, "ann", 10, 10*time.Hour)
		assert.Equal(t, offset < -time.Hour, granted, offset)
		assert.InDelta(t, want, tokens, 0.02, offset)
		assert.Equal(t, granted || offset > 0, client.Get(t.Context(), key).Val() != before, "whether it writes, at %v", offset)
	}
}

func TestTheLargestAndSmallestQuotasWork(t *testing.T) {
	t.Parallel()
	store := redis.New(newClient(t), "")
	for _, limit := range []int{1, math.MaxInt32, math.MaxInt} {
		for _, window := range []time.Duration{time.Microsecond, math.MaxInt64} {
			granted, tokens := take(t, store, "", limit, window)
			assert.True(t, granted)
			assert.InDelta(t, float64(limit-1), tokens, 0)
		}
	}
}

func TestATakeIsOneRoundTripAndSurvivesALostScript(t *testing.T) {
	t.Parallel()
	client := newClient(t)
	store := redis.New(client, "")
	take(t, store, "ann", 100, time.Hour)
	require.NoError(t, client.ScriptFlush(t.Context()).Err())
	take(t, store, "ann", 100, time.Hour)
	trips := func() uint32 { return client.PoolStats().Hits + client.PoolStats().Misses }
	before := trips()
	take(t, store, "ann", 100, time.Hour)
	assert.Equal(t, before+1, trips())
}
