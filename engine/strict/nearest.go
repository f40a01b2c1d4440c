package strict

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that word is most likely a slip for, or "" if none is close.
func Nearest(word string, known []string) string {
	const longest = 128 // longer text is no slip, and costly to compare
	if len(word) > longest {
		return ""
	}
	word = fold(word)
	size := utf8.RuneCountInString(word)
	best, bestDistance := "", min(size/3+2, size)
	for _, candidate := range known {
		folded := fold(candidate)
		distance := levenshtein.ComputeDistance(word, folded)
		if min(size, len(folded)) >= 3 && (strings.HasPrefix(word, folded) || strings.HasPrefix(folded, word)) {
			distance = min(distance, 2)
		}
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// fold removes the differences between snake_case, kebab-case and camelCase.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(word))
}

// Suggest words the remedy for an unknown word: the nearest known one, or else all of them.
func Suggest(word string, known []string) string {
	if near := Nearest(word, known); near != "" {
		return "did you mean " + near + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}
