package bookings

import (
	"context"
	"database/sql"
	"fmt"
)

// A table's name carries its format version, because the file's user_version belongs to the program.
// The unique job is what makes a booking that is delivered twice take effect once.
const schema = `
CREATE TABLE IF NOT EXISTS bookings_v1 (
	id      INTEGER PRIMARY KEY,
	job     TEXT    NOT NULL UNIQUE,
	account TEXT    NOT NULL,
	city    INTEGER NOT NULL,
	nights  INTEGER NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS bookings_v1_account ON bookings_v1 (account, id);
CREATE TABLE IF NOT EXISTS booking_refs_v1 (job TEXT PRIMARY KEY, ref TEXT NOT NULL) STRICT, WITHOUT ROWID`

// synchronousFull is the value of PRAGMA synchronous from which a commit is on disk.
const synchronousFull = 2

func prepare(ctx context.Context, db *sql.DB) error {
	var synchronous int
	if err := db.QueryRowContext(ctx, "PRAGMA synchronous").Scan(&synchronous); err != nil {
		return err
	}
	if synchronous < synchronousFull {
		return fmt.Errorf("the database needs synchronous(FULL), or a power cut could undo a booking that the queue has finished; got %d", synchronous)
	}
	_, err := db.ExecContext(ctx, schema)
	return err
}

// insertOnce returns the ID of the job's booking, whether this call stored it or an earlier one did.
func insertOnce(ctx context.Context, db *sql.DB, job string, b Booking) (id int64, err error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }()
	_, err = tx.ExecContext(ctx, `INSERT INTO bookings_v1 (job, account, city, nights) VALUES (?, ?, ?, ?) ON CONFLICT (job) DO NOTHING`,
		job, b.Account, b.City, b.Nights)
	if err == nil && b.Ref != "" {
		_, err = tx.ExecContext(ctx, `INSERT INTO booking_refs_v1 VALUES (?, ?) ON CONFLICT DO NOTHING`, job, b.Ref)
	}
	if err == nil {
		err = tx.QueryRowContext(ctx, `SELECT id FROM bookings_v1 WHERE job = ?`, job).Scan(&id)
	}
	if err != nil {
		return 0, err
	}
	return id, tx.Commit()
}

func selectBookings(ctx context.Context, db *sql.DB, account string, after int64, limit int) ([]Booking, error) {
	rows, err := db.QueryContext(ctx, `SELECT id, city, nights, coalesce(ref, job) FROM bookings_v1 LEFT JOIN booking_refs_v1 USING (job)
		WHERE account = ? AND id > ? ORDER BY id LIMIT ?`, account, after, limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	bookings := []Booking{}
	for rows.Next() {
		b := Booking{Account: account}
		if err := rows.Scan(&b.ID, &b.City, &b.Nights, &b.Ref); err != nil {
			return nil, err
		}
		bookings = append(bookings, b)
	}
	return bookings, rows.Err()
}
