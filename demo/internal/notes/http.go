package notes

import (
	"database/sql"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/flyball/flyball/demo/internal/database"
	"github.com/flyball/flyball/demo/internal/problem"
)

const (
	// maxText is in characters. So much fits a browser's keepalive budget in any script.
	maxText   = 10_000
	maxEditor = 64
	// maxBody holds the longest text with every character escaped as a surrogate pair.
	maxBody = 128 << 10
)

// Handler serves /api/notes/{city}.
type Handler struct {
	Store *database.Pool
	// City returns the request's city, or answers it and returns false.
	City func(http.ResponseWriter, *http.Request) (int64, bool)
}

// Get answers with the note.
func (h Handler) Get(w http.ResponseWriter, r *http.Request) {
	city, ok := h.City(w, r)
	if !ok {
		return
	}
	var current note
	err := h.Store.Serve(r.Context(), func(db *sql.DB) (err error) {
		current, err = scan(db.QueryRowContext(r.Context(), selectNote, city))
		return err
	})
	if err != nil {
		problem.Fail(w, r, err)
		return
	}
	problem.JSON(w, http.StatusOK, current)
}

// Put saves a change and answers with the note: with 200, or with 409 if someone else's save came first.
func (h Handler) Put(w http.ResponseWriter, r *http.Request) {
	var c change
	city, ok := h.City(w, r)
	if !ok || !problem.Decode(w, r, maxBody, map[string]any{"text": &c.Text, "version": &c.Version, "editor": &c.Editor, "edit": &c.Edit}) {
		return
	}
	if fault := c.fault(); fault != "" {
		problem.Write(w, http.StatusBadRequest, fault)
		return
	}
	var current note
	err := h.Store.Serve(r.Context(), func(db *sql.DB) (err error) {
		current, ok, err = save(r.Context(), db, city, c)
		return err
	})
	switch {
	case err != nil:
		problem.Fail(w, r, err)
	case ok:
		problem.JSON(w, http.StatusOK, current)
	default:
		w.Header().Set("X-Should-Retry", "false") // A 409 is otherwise taken for a repeat that is still being applied.
		problem.JSON(w, http.StatusConflict, struct {
			note
			Detail string `json:"detail"`
		}{current, fmt.Sprintf("The note is at version %d, not %d.", current.Version, *c.Version)})
	}
}

// fault says what is wrong with c, if anything.
func (c change) fault() string {
	switch {
	case c.Text == nil:
		return `"text" is missing.`
	case utf8.RuneCountInString(*c.Text) > maxText:
		return fmt.Sprintf(`"text" is over %d characters.`, maxText)
	case c.Version == nil || *c.Version < 0:
		return `"version" must be that of the note last read, or 0 for a new one.`
	case len(c.Editor) > maxEditor:
		return fmt.Sprintf(`"editor" is over %d bytes.`, maxEditor)
	case c.Editor != "" && c.Edit < 1:
		return `With "editor", "edit" must count up from 1.`
	}
	return ""
}
