// Package suggest words the remedy for a misspelt name.
package suggest

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that word most resembles, if one is close enough
// to have been meant.
func Nearest(word string, choices []string) (nearest string, ok bool) {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	least := min(length, 3+length/5)
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		if len(word) > 4*len(lower)+8 {
			continue
		}
		distance := levenshtein.ComputeDistance(word, lower)
		if length >= 3 && strings.HasPrefix(lower, word) {
			distance = min(distance, 2)
		}
		if distance < least {
			nearest, least, ok = choice, distance, true
		}
	}
	return nearest, ok
}

// Remedy asks whether the nearest choice was meant, or else lists the choices,
// which are called plural.
func Remedy(word, plural string, choices []string) string {
	if nearest, ok := Nearest(word, choices); ok {
		return "did you mean " + nearest + "?"
	}
	if len(choices) == 0 {
		return "the study has no " + plural
	}
	return "the " + plural + " are " + List(choices)
}

// List joins names with commas, leaving out the end of a long list.
func List(names []string) string {
	const most = 24
	if len(names) > most {
		return strings.Join(names[:most], ", ") + ", ..."
	}
	return strings.Join(names, ", ")
}

// Excerpt shortens a user's text to fit in a message.
func Excerpt(text string) string {
	const most = 80
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-3]) + "..."
	}
	return text
}
