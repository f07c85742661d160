package database

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func storeFrom(t *testing.T, script string) (dir string) {
	dir = t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, "demo.db"))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(script)
	require.NoError(t, err)
	return dir
}

func TestOpensFormatOne(t *testing.T) {
	script, err := os.ReadFile("testdata/version1.sql")
	require.NoError(t, err)
	pool, err := OpenStore(t.Context(), storeFrom(t, string(script)), &Faults{})
	require.NoError(t, err)
	defer pool.Close()
	var text string
	require.NoError(t, pool.DB.QueryRow("SELECT text FROM notes WHERE city = 3448439 AND version = 3").Scan(&text))
	assert.Equal(t, "Pão de queijo", text)
}

func TestRefusesANewerFormat(t *testing.T) {
	_, err := OpenStore(t.Context(), storeFrom(t, "PRAGMA user_version = 99"), &Faults{})
	assert.ErrorContains(t, err, "version 99")
}

func TestSeveralOpenANewStoreAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "50% of ? and #")
	require.NoError(t, os.Mkdir(dir, 0o700))
	var opening errgroup.Group
	for range 4 {
		opening.Go(func() error {
			pool, err := OpenStore(t.Context(), dir, &Faults{})
			if err != nil {
				return err
			}
			return pool.Close()
		})
	}
	require.NoError(t, opening.Wait())
	assert.FileExists(t, filepath.Join(dir, "demo.db"))
}
