package decode

import (
	"strings"
	"unicode"
)

// Closest returns the choice that word is most likely a slip for, if any is close. Only letters
// and digits count, in either case, so subnet_ids finds subnetIds.
func Closest(word string, choices []string) (string, bool) {
	word = fold(word)
	best, limit := "", min(1+len(word)/6, 3)
	for _, choice := range choices {
		folded := fold(choice)
		if max(len(word)-len(folded), len(folded)-len(word)) > limit {
			continue
		}
		if d := distance(word, folded); d <= limit {
			best, limit = choice, d-1
		}
	}
	return best, best != ""
}

func fold(s string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, s)
}

// distance counts the insertions, deletions, replacements and swaps of neighbours from a to b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
