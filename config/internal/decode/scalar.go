package decode

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/document"
)

// Text returns a scalar as it was written, even if it looks like a number or a boolean.
func (v Value) Text() string {
	if v.Present() && v.node.Kind == document.Map {
		v.Faultf(`must be text, but is read as a map; put text that holds ": " or starts with "{" in quotes`)
	}
	if !v.is(document.Scalar, "text") {
		return ""
	}
	return v.node.Text
}

// Require records a fault if the field is missing or empty text, and reports whether all is well.
func (v Value) Require() bool {
	if !v.Present() || v.node.Kind == document.Scalar && v.node.Text == "" {
		v.Faultf("is required")
		return false
	}
	return true
}

// OneOf records a fault if the field is present and is none of the choices.
func (v Value) OneOf(choices ...string) {
	text := v.Text()
	if !v.Present() || slices.Contains(choices, text) {
		return
	}
	if meant, ok := Closest(text, choices); ok {
		v.Faultf("unknown value %.60q; did you mean %s?", text, meant)
		return
	}
	last := len(choices) - 1
	v.mismatch(strings.TrimPrefix(strings.Join(choices[:last], ", ")+" or "+choices[last], " or "))
}

// Bool reads a boolean, quoted or not, in any of the spellings that YAML has had.
func (v Value) Bool() bool {
	const want = "true or false"
	if !v.is(document.Scalar, want) {
		return false
	}
	switch strings.ToLower(strings.TrimSpace(v.node.Text)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		v.mismatch(want)
	}
	return false
}

// Number reads a decimal number, quoted or not.
func (v Value) Number() float64 { return v.number("a number") }

func (v Value) number(want string) float64 {
	if !v.is(document.Scalar, want) {
		return 0
	}
	n, ok := ParseNumber(v.node.Text)
	if !ok {
		v.mismatch(want)
	}
	return n
}

var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// ParseNumber reads a finite decimal number. A leading zero does not make it octal.
func ParseNumber(text string) (float64, bool) {
	text = strings.TrimSpace(text)
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !decimal.MatchString(text) {
		return 0, false
	}
	if n == 0 {
		return 0, true // Not -0, which would encode differently.
	}
	return n, true
}

// integer reads a whole number that fits in that many bits, and that a float64 holds exactly.
func (v Value) integer(bits int) int64 {
	const want = "a whole number"
	if v.octal && v.node.Kind == document.Scalar && strings.HasPrefix(v.node.Text, "0") {
		if n, err := strconv.ParseInt(v.node.Text, 0, bits); err == nil {
			return n
		}
	}
	n := v.number(want)
	switch {
	case n != math.Trunc(n):
		v.mismatch(want)
	case math.Abs(n) >= math.Ldexp(1, min(bits-1, 53)):
		v.Faultf("is too large")
	default:
		return int64(n)
	}
	return 0
}

// timeLayouts are the forms that the AWS CLI documents or prints. Without a zone, a time is in UTC.
var timeLayouts = []string{
	"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05", "2006-01-02 15:04",
	"20060102T150405Z0700", "Mon, 02 Jan 2006 15:04:05 GMT", time.DateOnly,
}

// Time reads one of timeLayouts, or seconds since 1970.
func (v Value) Time() time.Time {
	const want = "a time such as 2030-01-31T12:00:00Z"
	if !v.is(document.Scalar, want) {
		return time.Time{}
	}
	// Seconds have ten digits. Any other number is more likely a date, such as 20300131.
	if seconds, ok := ParseNumber(v.node.Text); ok && seconds >= 1e9 && seconds < 1e10 {
		return time.UnixMilli(int64(seconds * 1000)).UTC()
	}
	const year10000 = 253_402_300_800 // JSON has no way to write it.
	for _, layout := range timeLayouts {
		t, err := time.Parse(layout, strings.TrimSpace(v.node.Text))
		if err == nil && t.UTC().Year() >= 0 && t.Unix() < year10000 {
			return t.UTC()
		}
	}
	v.mismatch(want)
	return time.Time{}
}
