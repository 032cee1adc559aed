package sandbox

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// facets are the values that filters can match, by filter name.
type facets map[string]string

// filter is a request's demand that a facet or a tag has one of some values.
type filter struct {
	name string
	// values holds the plain ones, and patterns those with wildcards or escapes.
	values   map[string]bool
	patterns []*regexp.Regexp
}

func (f filter) matches(value string) bool {
	return f.values[value] || slices.ContainsFunc(f.patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(value) })
}

// wildcards compiles a value in which * is any text, ? is one character or none, and a backslash makes the next one plain.
func wildcards(value string) *regexp.Regexp {
	var pattern strings.Builder
	escaped := false
	for _, r := range value {
		switch {
		case escaped || !strings.ContainsRune(`*?\`, r):
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		case r != '\\':
			pattern.WriteString("." + string(r))
		}
		escaped = !escaped && r == '\\'
	}
	return regexp.MustCompile("(?s)^" + pattern.String() + "$")
}

func (f form) filters() (filters []filter, err error) {
	const maxValues = 200
	for _, item := range f.items("Filter") {
		texts, read := item.texts("Value"), filter{name: item.text("Name"), values: map[string]bool{}}
		if len(texts) > maxValues {
			return nil, refuse("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxValues)
		}
		for _, text := range texts {
			if strings.ContainsAny(text, `*?\`) {
				read.patterns = append(read.patterns, wildcards(text))
			} else {
				read.values[text] = true
			}
		}
		filters = append(filters, read)
	}
	return filters, nil
}

// filtered returns the items that pass every filter of a request.
func filtered[T any](f form, items []T, describe func(T) (facets, Tags)) (kept []T, err error) {
	filters, err := f.filters()
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		known, tags := describe(item)
		switch passes, err := passesAll(filters, known, tags); {
		case err != nil:
			return nil, err
		case passes:
			kept = append(kept, item)
		}
	}
	return kept, nil
}

func passesAll(filters []filter, known facets, tags Tags) (bool, error) {
	passes := true
	for _, filter := range filters {
		if filter.name == "tag-key" {
			passes = passes && slices.ContainsFunc(slices.Collect(maps.Keys(tags)), filter.matches)
			continue
		}
		value, has := known[filter.name]
		if key, isTag := strings.CutPrefix(filter.name, "tag:"); isTag {
			value, has = tags[key]
		} else if !has {
			return false, refuse("InvalidParameterValue", "The filter '%s' is invalid", filter.name)
		}
		passes = passes && has && filter.matches(value)
	}
	return passes, nil
}
