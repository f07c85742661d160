package broker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEmbedSyncsEachWriteAndOpensNoPort(t *testing.T) {
	b, err := Embed(filepath.Join(t.TempDir(), "not", "yet"))
	require.NoError(t, err)
	defer b.Close()
	assert.True(t, b.server.current.Load().JetStreamConfig().SyncAlways)
	assert.Nil(t, b.server.current.Load().Addr())
}

func TestADirectoryHasOneUserAtATime(t *testing.T) {
	dir := t.TempDir()
	first, err := Embed(dir)
	require.NoError(t, err)
	_, err = Embed(dir)
	require.ErrorIs(t, err, ErrLocked)
	require.NoError(t, first.Close())

	second, err := Embed(dir)
	require.NoError(t, err)
	assert.NoError(t, second.Close())
}

func TestEmbedSaysWhyItCannotStart(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "jetstream"), nil, 0o600))
	_, err := Embed(dir)
	assert.ErrorContains(t, err, "not a directory")
}
