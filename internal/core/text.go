package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Count writes a number with its noun: "1 instance", "2 instances".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some names the first few of a list, and counts the rest.
func Some(names []string) string { return First(3, names) }

// First is Some for another number of names.
func First(shown int, names []string) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// OneLine makes text from outside safe for a line of a terminal.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsGraphic(r)
	}), " ")
}

// Clip cuts text to a number of bytes, between characters.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Redact hides secrets in text from outside. One that is very short is left, since it would match by chance.
func Redact(text string, secrets []string) string {
	const shortest = 6
	// One secret may hold another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(strings.ReplaceAll(text, secret, redacted), cmp.Or(OneLine(secret), secret), redacted)
		}
	}
	return text
}

const redacted = "[hidden]"
