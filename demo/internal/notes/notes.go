// Package notes keeps one note for each city, with a version that stops an older text from replacing a newer one.
package notes

import (
	"context"
	"database/sql"
	"errors"
)

// note is a city's note. A city that has none has the zero note.
type note struct {
	Text string `json:"text"`
	// Version counts the saves.
	Version int64 `json:"version"`

	editor string
	edit   int64
}

// change is one save.
//
// An autosaving page makes its next save before the last is answered, so it cannot know the version that it will
// meet. It names itself and numbers its edits instead, and may then follow its own save with any later edit.
type change struct {
	Text *string
	// Version is that of the note which the editor last saw.
	Version *int64
	Editor  string
	Edit    int64
}

// apply returns the note after c, or false if c would overwrite text that its editor has not seen.
func (n note) apply(c change) (note, bool) {
	own := c.Editor != "" && c.Editor == n.editor
	switch {
	case own && c.Edit <= n.edit: // A repeat, or overtaken by the same editor.
		return n, true
	case own || *c.Version == n.Version:
		return note{*c.Text, n.Version + 1, c.Editor, c.Edit}, true
	default:
		return n, *c.Text == n.Text
	}
}

const selectNote = "SELECT text, version, editor, edit FROM notes WHERE city = ?"

func scan(row *sql.Row) (n note, err error) {
	if err = row.Scan(&n.Text, &n.Version, &n.editor, &n.edit); errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return n, err
}

// save applies c and returns the note as it then stands.
func save(ctx context.Context, db *sql.DB, city int64, c change) (after note, accepted bool, err error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return note{}, false, err
	}
	defer func() { _ = tx.Rollback() }()
	before, err := scan(tx.QueryRowContext(ctx, selectNote, city))
	if err != nil {
		return note{}, false, err
	}
	if after, accepted = before.apply(c); after == before {
		return after, accepted, nil
	}
	_, err = tx.ExecContext(ctx, "REPLACE INTO notes VALUES (?, ?, ?, ?, ?)", city, after.Text, after.Version, after.editor, after.edit)
	if err != nil {
		return note{}, false, err
	}
	return after, true, tx.Commit()
}
