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

// ErrUnknown means that no city has the id.
var ErrUnknown = errors.New("no city has this id")

// City is a GeoNames city.
type City struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	Region     string `json:"region,omitempty"` // The state, province or the like.
	Country    string `json:"country"`          // ISO 3166-1 alpha-2
	Population int64  `json:"population"`
}

// Index is a read-only database of cities.
type Index struct {
	Pool     *database.Pool
	files    *vfs.FS
	matching *sql.Stmt
	places   places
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
	x := &Index{Pool: pool, files: mounted}
	if x.places, err = loadPlaces(pool.DB); err == nil {
		x.matching, err = pool.DB.Prepare(selectMatching)
	}
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

// Close closes the index.
func (x *Index) Close() error { return errors.Join(x.Pool.Close(), x.files.Close()) }

// Get returns one city, or ErrUnknown.
func (x *Index) Get(ctx context.Context, id int64) (City, error) {
	city := City{ID: id}
	err := x.Pool.Serve(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT name, region, country, population FROM cities WHERE id = ?", id).
			Scan(&city.Name, &city.Region, &city.Country, &city.Population)
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrUnknown
	}
	return city, err
}

// Biggest returns the names of the n biggest cities.
func (x *Index) Biggest(ctx context.Context, n int) ([]string, error) {
	var names string
	err := x.Pool.DB.QueryRowContext(ctx, "SELECT group_concat(name, char(10)) FROM cities WHERE rank < ?", n).Scan(&names)
	return strings.Split(names, "\n"), err
}

// Has reports whether a city exists. The lab's faults do not reach it, so writes can be accepted in an outage.
func (x *Index) Has(ctx context.Context, id int64) (found bool, err error) {
	err = x.Pool.DB.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM cities WHERE id = ?)", id).Scan(&found)
	return found, err
}
