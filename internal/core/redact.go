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

// RedactHead is Redact for the first part of some output, which may end inside a secret. It returns one line.
func RedactHead(head string, secrets []string) string {
	line, cut := OneLine(head), 0
	for _, secret := range spellings(secrets) {
		cut = max(cut, overlap(line, secret))
	}
	if cut < shortestSecret {
		return Redact(line, secrets)
	}
	return Redact(line[:len(line)-cut], secrets) + redacted
}

// RedactTail is Redact for the last part of some output, which may start inside a secret. It returns one line.
func RedactTail(tail string, secrets []string) string {
	line, cut := OneLine(tail), 0
	for _, secret := range spellings(secrets) {
		cut = max(cut, overlap(secret, line))
	}
	if cut < shortestSecret {
		return Redact(line, secrets)
	}
	return redacted + Redact(line[cut:], secrets)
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

// overlap is the length of the longest text that both ends left and starts right.
func overlap(left, right string) int {
	length := min(len(left), len(right))
	for !strings.HasSuffix(left, right[:length]) {
		length--
	}
	return length
}
