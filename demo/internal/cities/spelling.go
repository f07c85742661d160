package cities

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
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

// spellings returns name as it is, and as people without its letters write it.
func spellings(name string) []string {
	return []string{name, spelledOut.Replace(strings.ToLower(norm.NFC.String(name)))}
}

// synonyms returns the ways to write word, itself among them.
func synonyms(word string) []string {
	for _, same := range sameWords {
		if slices.Contains(same, word) {
			return same
		}
	}
	return []string{word}
}
