package cities

import (
	"slices"
	"strings"
)

// A city is indexed under the words of its name, and under terms that these marks set apart.
const (
	// wholeMark starts a term that holds a whole name, with its words run together or joined by wordGap.
	wholeMark = "="
	wordGap   = "_"
	// pairMark starts a term that holds two of a name's initials. Thousands of names have a word on any one letter
	// and few have words on two, so "s d" reads a short list where it would have compared two long ones.
	pairMark = "+"
	// placeMark starts a word of the city's region or country.
	placeMark = "@"

	marks = wholeMark + wordGap + pairMark + placeMark
)

// terms lists what a city is indexed under, separated by spaces.
func terms(city Source) string {
	var all, marked []string
	for _, spelling := range spellings(city.Name) {
		name := words(spelling, -1)
		all, marked = append(all, name...), append(marked, exactTerm(name), joinedTerm(name))
		for _, part := range words(spelling, ' ') {
			if len(part) > 2 { // The "Aquila" of "L'Aquila", but not the "s" of "John's".
				all = append(all, part)
			}
		}
	}
	letters := initials(all)
	for i, second := range letters {
		for _, first := range letters[:i] {
			marked = append(marked, pairTerm(first, second))
		}
	}
	for _, word := range words(strings.Join(spellings(strings.Join(city.Places, " ")), " "), -1) {
		marked = append(marked, placeMark+word)
	}
	all = append(all, marked...)
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

// exactTerm is the same for "St Louis" and "Saint Louis", but not for "La Pa" and "Lapa".
func exactTerm(name []string) string {
	if len(name) > 1 {
		name = append([]string{synonyms(name[0])[0]}, name[1:]...)
	}
	return wholeMark + strings.Join(name, wordGap)
}

func joinedTerm(name []string) string { return wholeMark + strings.Join(name, "") }

func pairTerm(first, second rune) string { return pairMark + string(first) + string(second) }

// initials returns the first letters of words, in order and once each.
func initials(words []string) (letters []rune) {
	for _, word := range words {
		letters = append(letters, []rune(word)[0])
	}
	slices.Sort(letters)
	return slices.Compact(letters)
}
