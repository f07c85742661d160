package jobs

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// restore puts the streams of a sample on a new broker. A sample is what a release stored: never edit one.
func restore(t *testing.T, path string) jetstream.JetStream {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var streams []struct {
		Config   jetstream.StreamConfig
		Messages []struct {
			Subject, Data string
			Header        map[string]string
		}
	}
	require.NoError(t, json.Unmarshal(data, &streams))
	js, err := jetstream.New(embed(t, t.TempDir()).Conn, jetstream.WithDefaultTimeout(patience))
	require.NoError(t, err)
	for _, stream := range streams {
		_, err := js.CreateStream(t.Context(), stream.Config)
		require.NoError(t, err)
		for _, stored := range stream.Messages {
			msg := &nats.Msg{Subject: stored.Subject, Header: nats.Header{}, Data: []byte(stored.Data)}
			for name, value := range stored.Header {
				msg.Header.Set(name, value)
			}
			_, err := js.PublishMsg(t.Context(), msg)
			require.NoError(t, err)
		}
	}
	return js
}

func TestFormat1Opens(t *testing.T) {
	t.Parallel()
	r := join(t, restore(t, "testdata/format-1.json").Conn(), Config{Name: "sample"})
	const city = "São Paulo"
	for name, c := range map[string]struct {
		key  string
		want Status
	}{
		"done":     {city, Status{State: Done, Attempts: 1, Result: []byte(`{"booking":1}`)}},
		"dead":     {city, Status{State: Dead, Attempts: 1, Error: "no room"}},
		"retrying": {city, Status{State: Queued, Attempts: 1, Error: "try later"}},
		"queued":   {city, Status{State: Queued}},
		"redriven": {city, Status{State: Queued}},
		"running":  {"Oslo", Status{State: Running, Attempts: 1}},
		"unkeyed":  {"", Status{State: Queued}},
	} {
		repeat := named(c.key, name)
		repeat.Caller = "ana"
		receipt, err := r.Enqueue(t.Context(), repeat)
		require.NoError(t, err)
		assert.True(t, receipt.Repeat, name)
		assert.Equal(t, c.want, r.status(receipt.ID), name)
	}
	letters := r.letters()
	require.Len(t, letters, 1)
	require.NoError(t, r.Redrive(t.Context(), letters[0].ID))

	var j journal
	r.work(j.handle)
	r.awaitDepth(0)
	assert.Equal(t, map[string][]string{city: {"retrying", "queued", "redriven", "dead"}, "Oslo": {"running"}, "": {"unkeyed"}}, j.runs)
}

// Processes of two releases work side by side during an upgrade, and must agree on whose a key is.
func TestFormat1Partitions(t *testing.T) {
	assert.EqualValues(t, 49, keyHash((&entry{key: "São Paulo"}).encode().Header)%partitions)
}

func TestALaterFormatIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	js := restore(t, "testdata/format-1.json")
	stream, err := js.Stream(t.Context(), "flyball_sample_waiting")
	require.NoError(t, err)
	config := stream.CachedInfo().Config
	config.Metadata[metadataFormat] = "2"
	_, err = js.UpdateStream(t.Context(), config)
	require.NoError(t, err)

	_, err = Open(t.Context(), js.Conn(), Config{Name: "sample"})
	require.ErrorContains(t, err, `reads stored format 1, found "2"`)
	info, err := stream.Info(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []any{"2", uint64(5)}, []any{info.Config.Metadata[metadataFormat], info.State.Msgs})
}
