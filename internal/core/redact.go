package core

import (
	"cmp"
	"slices"
	"strings"
)

const (
	redacted = "[hidden]"
	// shortestSecret is the least that is hidden, since less would match by chance.
	shortestSecret = 6
)

// Redact hides secrets in text from outside.
func Redact(text string, secrets []string) string {
	for _, secret := range spellings(secrets) {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	return text
}

// RedactTruncated is Redact for text that may have been cut short in the middle of a secret.
func RedactTruncated(text string, secrets []string) string {
	longest := 0
	for _, secret := range spellings(secrets) {
		longest = max(longest, overlap(text, secret))
	}
	if longest < shortestSecret {
		return Redact(text, secrets)
	}
	return Redact(text[:len(text)-longest], secrets) + redacted
}

// spellings returns each secret as it is and on one line. The longest come first, since one may hold another.
func spellings(secrets []string) (all []string) {
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			all = append(all, secret, cmp.Or(OneLine(secret), secret))
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return slices.Compact(all)
}

// overlap is the length of the longest start of a secret with which the text ends.
func overlap(text, secret string) int {
	length := len(secret)
	for !strings.HasSuffix(text, secret[:length]) {
		length--
	}
	return length
}
