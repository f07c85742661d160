package cities

import (
	"database/sql"
	"slices"
	"strings"
	"unicode/utf8"
)

// indexedPrefix is the longest prefix, in characters, for which the schema keeps a list of matches.
const indexedPrefix = 3

// places holds the terms of all regions and countries, in order. It spares FTS5 the words that are no place, and the
// merging of every city in the United States to answer "unit".
type places []string

func loadPlaces(db *sql.DB) (places, error) {
	var terms string
	err := db.QueryRow("SELECT group_concat(term, ' ' ORDER BY term) FROM places").Scan(&terms)
	return strings.Fields(terms), err
}

// match returns an FTS5 expression for the places that have the typed words whole, and one for those that have words
// which begin so. Either is "" if there are none.
func (p places) match(typed []string) (whole, begun string) {
	var wholes, beginnings []string
	allWhole := true
	for _, word := range joinLetters(typed) {
		term := placeMark + word
		first, found := slices.BinarySearch(p, term)
		end, _ := slices.BinarySearch(p, term+string(utf8.MaxRune))
		switch {
		case first == end:
			return "", ""
		case utf8.RuneCountInString(term) <= indexedPrefix:
			beginnings = append(beginnings, quote(term)+"*")
		default:
			beginnings = append(beginnings, anyOf(p[first:end]))
		}
		wholes, allWhole = append(wholes, quote(term)), allWhole && found
	}
	if allWhole {
		whole = strings.Join(wholes, " AND ")
	}
	return whole, strings.Join(beginnings, " AND ")
}

// joinLetters makes one word of "U.S.A.".
func joinLetters(typed []string) (joined []string) {
	for i, word := range typed {
		if i > 0 && len(word) == 1 && len(typed[i-1]) == 1 {
			joined[len(joined)-1] += word
		} else {
			joined = append(joined, word)
		}
	}
	return joined
}
