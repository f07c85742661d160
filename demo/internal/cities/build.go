package cities

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
)

// Rows are numbered from the biggest city down. FTS5 yields matches in row order, so a search stops at its tenth
// match and sorts nothing; the prefix indexes spare short queries from merging thousands of terms.
const schema = `
CREATE TABLE cities (rank INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE, name TEXT, region TEXT, country TEXT, population INTEGER);
CREATE VIRTUAL TABLE names USING fts5(terms, content='', detail=none, columnsize=0, prefix='1 2 3',
	tokenize="ascii tokenchars '` + marks + `'");`

const finish = `
CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, names, row);
CREATE TABLE places AS SELECT term FROM temp.terms WHERE term GLOB '` + placeMark + `*';
INSERT INTO names(names) VALUES ('optimize');
VACUUM`

// Source is a city as it is given to Build.
type Source struct {
	City
	// Places are the names and codes that people write for its region and its country.
	Places []string
}

// Build writes the index of all to a new SQLite file.
func Build(ctx context.Context, path string, all []Source) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := fill(ctx, tx, all); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, finish)
	return err
}

func fill(ctx context.Context, tx *sql.Tx, all []Source) error {
	if _, err := tx.ExecContext(ctx, schema); err != nil {
		return err
	}
	addCity, err := tx.PrepareContext(ctx, "INSERT INTO cities VALUES (?, ?, ?, ?, ?, ?)")
	if err != nil {
		return err
	}
	addName, err := tx.PrepareContext(ctx, "INSERT INTO names(rowid, terms) VALUES (?, ?)")
	if err != nil {
		return err
	}
	biggestFirst := slices.SortedFunc(slices.Values(all), func(a, b Source) int {
		return cmp.Or(cmp.Compare(b.Population, a.Population), cmp.Compare(a.ID, b.ID))
	})
	for rank, city := range biggestFirst {
		if _, err := addCity.ExecContext(ctx, rank, city.ID, city.Name, city.Region, city.Country, city.Population); err != nil {
			return err
		}
		if _, err := addName.ExecContext(ctx, rank, terms(city)); err != nil {
			return err
		}
	}
	return nil
}
