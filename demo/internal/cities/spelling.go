package cities

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	// wholeMark starts the term that holds a name with its spaces and punctuation removed.
	wholeMark = "="
	// pairMark starts a term that holds two of a name's initials. Thousands of names have a word on any one letter
	// and few have words on two, so "s d" reads a short list where it would have compared two long ones.
	pairMark = "+"
)

// apostrophes are the marks that people and GeoNames put inside a word.
const apostrophes = "'’‘`´ʻʼʹʾʿ′”"

var (
	// plainLetters covers the Latin letters that Unicode does not decompose.
	plainLetters = strings.NewReplacer(
		"ı", "i", "ł", "l", "ø", "o", "đ", "d", "ð", "d", "ħ", "h", "ə", "a", "æ", "ae", "œ", "oe", "þ", "th")
	// spelledOut is how people without the key write these letters, as in "Koeln" and "Aalesund".
	spelledOut = strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "ø", "oe", "å", "aa", "đ", "dj", "ə", "e")
	// sameWords are written either way at the start of a name.
	sameWords = [][]string{{"st", "saint", "sankt"}, {"ste", "sainte"}, {"ft", "fort"}, {"mt", "mount"}}
)

// words splits text into words of small, unaccented letters and digits. Each apostrophe becomes the rune given,
// or is dropped if that is negative.
func words(text string, apostrophe rune) []string {
	text = strings.Map(func(r rune) rune {
		if strings.ContainsRune(apostrophes, r) {
			return apostrophe
		}
		return r
	}, text)
	text = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Mn, unicode.Cf) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text)))
	return strings.FieldsFunc(plainLetters.Replace(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// initials returns the first letters of words, in order and once each.
func initials(words []string) (letters []rune) {
	for _, word := range words {
		letters = append(letters, []rune(word)[0])
	}
	slices.Sort(letters)
	return slices.Compact(letters)
}

// terms lists what a name is indexed under, separated by spaces.
func terms(name string) string {
	var all, whole []string
	for _, spelling := range []string{name, spelledOut.Replace(strings.ToLower(norm.NFC.String(name)))} {
		joined := words(spelling, -1)
		all, whole = append(all, joined...), append(whole, wholeMark+strings.Join(joined, ""))
		for _, part := range words(spelling, ' ') {
			if len(part) > 2 { // The "Aquila" of "L'Aquila", but not the "s" of "John's".
				all = append(all, part)
			}
		}
	}
	letters := initials(all)
	for i, second := range letters {
		for _, first := range letters[:i] {
			all = append(all, pairMark+string(first)+string(second))
		}
	}
	all = append(all, whole...)
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

// match turns what was typed into an FTS5 expression, or "" if it has no words. A city matches if each word
// starts one of its own, or if the letters are those of its whole name. Only letters and digits get through, and
// in quotes, so nothing typed is read as syntax.
func match(query string) string {
	typed := words(query, -1)
	if len(typed) == 0 {
		return ""
	}
	var clauses []string
	letters := initials(typed)
	for i, second := range letters[1:] {
		clauses = append(clauses, `"`+pairMark+string(letters[i])+string(second)+`"`)
	}
	for i, word := range typed {
		if len(word) == 1 && len(letters) > 1 {
			continue // A pair covers it.
		}
		clause := `"` + word + `"*`
		for _, same := range sameWords {
			if i < len(typed)-1 && slices.Contains(same, word) {
				clause = "(" + clause + ` OR "` + strings.Join(same, `" OR "`) + `")`
			}
		}
		clauses = append(clauses, clause)
	}
	slices.Sort(clauses)
	return "(" + strings.Join(slices.Compact(clauses), " AND ") + `) OR "` + wholeMark + strings.Join(typed, "") + `"`
}
