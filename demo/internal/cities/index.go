// Package cities searches the world's cities by name.
package cities

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"strings"

	"modernc.org/sqlite/vfs"

	"github.com/flyball/flyball/demo/internal/database"
)

// maxResults is as many as fit under a search box.
const maxResults = 10

// ErrUnknown means that no city has the id.
var ErrUnknown = errors.New("no city has this id")

// City is a GeoNames city.
type City struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	Country    string `json:"country"` // ISO 3166-1 alpha-2
	Population int64  `json:"population"`
}

// Index is a read-only database of cities.
type Index struct {
	Pool  *database.Pool
	files *vfs.FS
}

// Open reads cities.db, which Build wrote, in place from files.
func Open(files fs.FS, faults *database.Faults) (*Index, error) {
	name, mounted, err := vfs.New(files)
	if err != nil {
		return nil, err
	}
	pool, err := database.Open("file:cities.db?mode=ro&immutable=1&vfs="+name, faults)
	if err != nil {
		return nil, errors.Join(err, mounted.Close())
	}
	return &Index{pool, mounted}, nil
}

// Close closes the index.
func (x *Index) Close() error { return errors.Join(x.Pool.Close(), x.files.Close()) }

// Search returns the biggest cities that match query. Even a query without words takes a connection, so that its
// answer carries the pool's level.
func (x *Index) Search(ctx context.Context, query string) ([]City, error) {
	found := make([]City, 0, maxResults)
	expression := match(query)
	err := x.Pool.Serve(ctx, func(db *sql.DB) error {
		if expression == "" {
			return nil
		}
		rows, err := db.QueryContext(ctx, `SELECT id, name, country, population FROM cities
			WHERE place IN (SELECT rowid FROM names WHERE names MATCH ? ORDER BY rowid LIMIT ?) ORDER BY place`,
			expression, maxResults)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var city City
			if err := rows.Scan(&city.ID, &city.Name, &city.Country, &city.Population); err != nil {
				return err
			}
			found = append(found, city)
		}
		return rows.Err()
	})
	return found, err
}

// Get returns one city, or ErrUnknown.
func (x *Index) Get(ctx context.Context, id int64) (City, error) {
	city := City{ID: id}
	err := x.Pool.Serve(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT name, country, population FROM cities WHERE id = ?", id).
			Scan(&city.Name, &city.Country, &city.Population)
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrUnknown
	}
	return city, err
}

// Biggest returns the names of the n biggest cities.
func (x *Index) Biggest(ctx context.Context, n int) ([]string, error) {
	var names string
	err := x.Pool.DB.QueryRowContext(ctx, "SELECT group_concat(name, char(10)) FROM cities WHERE place < ?", n).Scan(&names)
	return strings.Split(names, "\n"), err
}

// Has reports whether a city exists. The lab's faults do not reach it, so writes can be accepted in an outage.
func (x *Index) Has(ctx context.Context, id int64) (found bool, err error) {
	err = x.Pool.DB.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM cities WHERE id = ?)", id).Scan(&found)
	return found, err
}
