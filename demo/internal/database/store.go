package database

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// storeVersion is the format of demo.db, kept in PRAGMA user_version. docs/demo.md describes it.
const storeVersion = 1

const storeSchema = `
CREATE TABLE notes (
	city    INTEGER PRIMARY KEY,
	text    TEXT    NOT NULL,
	version INTEGER NOT NULL,
	editor  TEXT    NOT NULL,
	edit    INTEGER NOT NULL
) STRICT;`

// OpenStore opens dir/demo.db, creating it if need be. Several processes may share the file.
func OpenStore(ctx context.Context, dir string, faults *Faults) (*Pool, error) {
	path := filepath.Join(dir, "demo.db")
	pool, err := Open("file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+
		"?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate", faults)
	if err != nil {
		return nil, err
	}
	err = migrate(ctx, pool)
	// Processes that start together race to switch a new file to WAL, which does not wait out busy_timeout.
	for tries := 0; tries < 100 && isBusy(err); tries++ {
		time.Sleep(20 * time.Millisecond)
		err = migrate(ctx, pool)
	}
	if err != nil {
		_ = pool.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return pool, nil
}

func isBusy(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == sqlite3.SQLITE_BUSY
}

func migrate(ctx context.Context, pool *Pool) error {
	tx, err := pool.DB.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var version int
	if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > storeVersion {
		return fmt.Errorf("its format is version %d, and this program reads up to %d: use a newer flyball-demo", version, storeVersion)
	}
	if version == 0 {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s PRAGMA user_version = %d", storeSchema, storeVersion)); err != nil {
			return err
		}
	}
	return tx.Commit()
}
