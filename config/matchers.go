package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Matcher is one condition on a label, as Prometheus writes it.
type Matcher struct {
	label   string
	value   *regexp.Regexp
	negated bool
}

// Matches takes a missing label for an empty one, as Prometheus does.
func (m Matcher) Matches(labels map[string]string) bool {
	return m.value.MatchString(labels[m.label]) != m.negated
}

var matcherPattern = regexp.MustCompile(`^\s*([A-Za-z_]\w*)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*")\s*(?:,|$)`)

// ParseMatchers reads matchers that are separated by commas, with or without braces around them.
func ParseMatchers(text string) ([]Matcher, error) {
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = rest[1 : len(rest)-1]
	}
	var matchers []Matcher
	for strings.TrimSpace(rest) != "" {
		parts := matcherPattern.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf(`%.60q is not a matcher such as severity="page", whose value is in double quotes`, rest)
		}
		matcher, err := newMatcher(parts[1], parts[2], parts[3])
		if err != nil {
			return nil, fmt.Errorf("the value for %s: %w", parts[1], err)
		}
		matchers = append(matchers, matcher)
		rest = rest[len(parts[0]):]
	}
	return matchers, nil
}

func newMatcher(label, operator, quoted string) (Matcher, error) {
	pattern, err := strconv.Unquote(quoted)
	if err != nil {
		return Matcher{}, err
	}
	if !strings.HasSuffix(operator, "~") {
		pattern = regexp.QuoteMeta(pattern)
	}
	value, err := regexp.Compile("^(?s:" + pattern + ")$")
	return Matcher{label: label, value: value, negated: strings.HasPrefix(operator, "!")}, err
}

func validateMatchers(text string) error {
	_, err := ParseMatchers(text)
	return err
}
