package cities

import (
	"slices"
	"strings"
)

// maxPlaceWords is enough for "New York, United States of America".
const maxPlaceWords = 6

// reading is one way to take what was typed: as a name, and then the region or country that it is in.
type reading struct{ name, place []string }

// readings returns the ways to split query. A comma says where the name ends.
func readings(query string, typed []string) (all []reading, comma bool) {
	before, _, _ := strings.Cut(query, ",")
	if end := len(words(before, -1)); end > 0 && end < len(typed) {
		return []reading{{typed[:end], typed[end:]}}, true
	}
	for end := max(1, len(typed)-maxPlaceWords); end < len(typed); end++ {
		all = append(all, reading{typed[:end], typed[end:]})
	}
	return all, false
}

// tiers turns what was typed into FTS5 expressions, from the best kind of match to the worst. Only letters and digits
// get through, and in quotes, so nothing typed is read as syntax.
func tiers(query string, known places) []string {
	typed := words(query, -1)
	if len(typed) == 0 {
		return nil
	}
	splits, comma := readings(query, typed)
	exact := []string{quote(exactTerm(typed))}
	var likely, possible []string
	if !comma {
		likely = append(likely, nameStarts(typed))
	}
	for _, r := range splits {
		whole, begun := known.match(r.place)
		if whole != "" {
			exact = append(exact, quote(exactTerm(r.name))+" AND "+whole)
		}
		if begun != "" {
			likely = append(likely, quote(exactTerm(r.name))+" AND "+begun)
			possible = append(possible, nameStarts(r.name)+" AND "+begun)
		}
	}
	var expressions []string
	for _, tier := range [][]string{exact, likely, possible} {
		if len(tier) > 0 {
			expressions = append(expressions, strings.Join(tier, " OR "))
		}
	}
	return expressions
}

// nameStarts matches a name if each word starts one of its own, or if the letters are those of the whole name.
func nameStarts(typed []string) string {
	var clauses []string
	letters := initials(typed)
	for i, second := range letters[1:] {
		clauses = append(clauses, quote(pairTerm(letters[i], second)))
	}
	for i, word := range typed {
		if len(word) == 1 && len(letters) > 1 {
			continue // A pair covers it.
		}
		clause := quote(word) + "*"
		if same := synonyms(word); i < len(typed)-1 && len(same) > 1 {
			clause = "(" + clause + " OR " + anyOf(same) + ")"
		}
		clauses = append(clauses, clause)
	}
	slices.Sort(clauses)
	return "(" + strings.Join(slices.Compact(clauses), " AND ") + " OR " + quote(joinedTerm(typed)) + ")"
}

func quote(term string) string { return `"` + term + `"` }

func anyOf(terms []string) string { return "(" + quote(strings.Join(terms, `" OR "`)) + ")" }
