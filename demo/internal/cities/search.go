package cities

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

const (
	// maxResults is as many as fit under a search box.
	maxResults = 10
	// keptForBiggest is how many of those a common name cannot claim. The many small towns called Santa Cruz would
	// otherwise hide Santa Cruz de la Sierra.
	keptForBiggest = 3
)

const selectMatching = `SELECT id, name, region, country, population FROM names CROSS JOIN cities ON cities.rank = names.rowid
	WHERE names MATCH ? ORDER BY names.rowid`

// Search returns the cities that match query: exact names first, and otherwise the biggest. Even a query without
// words takes a connection, so that its answer carries the pool's level.
func (x *Index) Search(ctx context.Context, query string) (found []City, err error) {
	err = x.Pool.Serve(ctx, func(*sql.DB) (err error) {
		found, err = x.find(ctx, query)
		if err == nil && len(found) == 0 && strings.Contains(query, ",") { // The comma may be part of a name.
			found, err = x.find(ctx, strings.ReplaceAll(query, ",", " "))
		}
		return err
	})
	return found, err
}

func (x *Index) find(ctx context.Context, query string) ([]City, error) {
	expressions := tiers(query, x.places)
	if len(expressions) == 0 {
		return []City{}, nil
	}
	exact, err := x.appendMatching(ctx, nil, expressions[0])
	if err != nil {
		return nil, err
	}
	found := append([]City{}, exact[:min(len(exact), maxResults-keptForBiggest)]...)
	for _, expression := range expressions[1:] {
		if found, err = x.appendMatching(ctx, found, expression); err != nil || len(found) == maxResults {
			break
		}
	}
	// Exact names that were big enough for the kept rows join the others.
	exact = slices.DeleteFunc(exact, func(city City) bool { return !slices.Contains(found, city) })
	others := slices.DeleteFunc(found, func(city City) bool { return slices.Contains(exact, city) })
	return slices.Insert(others, 0, exact...), err
}

// appendMatching fills found with the biggest cities that match expression and are not in it yet.
func (x *Index) appendMatching(ctx context.Context, found []City, expression string) ([]City, error) {
	// Watching for a cancellation costs two goroutines, which take longer than it could save.
	rows, err := x.matching.QueryContext(context.WithoutCancel(ctx), expression)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for len(found) < maxResults && rows.Next() {
		var city City
		if err := rows.Scan(&city.ID, &city.Name, &city.Region, &city.Country, &city.Population); err != nil {
			return nil, err
		}
		if !slices.Contains(found, city) {
			found = append(found, city)
		}
	}
	return found, rows.Err()
}
