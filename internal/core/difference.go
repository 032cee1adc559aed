package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Difference is one field that differs between two documents. From is empty if it is added, and To if it is removed.
type Difference struct {
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

func (d Difference) String() string {
	switch {
	case d.From == "":
		return "+ " + d.Path + ": " + d.To
	case d.To == "":
		return "- " + d.Path + ": " + d.From
	}
	return "~ " + d.Path + ": " + d.From + " → " + d.To
}

// SomeDifferences puts the outcome of a comparison on one line, for the audit trail.
func SomeDifferences(differences []Difference, err error) string {
	const shown = 10
	switch {
	case err != nil:
		return "the fields could not be compared: " + err.Error()
	case len(differences) == 0:
		return "no field that is compared differs"
	}
	lines := make([]string, len(differences))
	for i, difference := range differences {
		lines[i] = difference.String()
	}
	return First(shown, lines)
}

// Comparison says how to compare JSON documents of one format.
type Comparison struct {
	// Names are the keys that name the items of a list. Such a list has no order.
	Names []string
	// Secret are the keys under which no value is shown, however deep.
	Secret []string
	// Ignored are top-level keys.
	Ignored []string
	// Defaults are, by key, the JSON values that mean the same as leaving the key out.
	Defaults map[string][]string
}

// mostDifferences and longestValue keep a comparison small enough for a workflow's history.
const mostDifferences, longestValue = 200, 200

// leaf is a value with no fields of its own, as JSON.
type leaf struct {
	text   string
	secret bool
}

func (l leaf) shown() string {
	if l.secret {
		return redacted
	}
	return Clip(OneLine(l.text), longestValue)
}

// Compare returns the differences between two JSON objects, in the order of their paths.
func (c Comparison) Compare(from, to json.RawMessage) ([]Difference, error) {
	before, err := c.leaves(from)
	if err != nil {
		return nil, err
	}
	after, err := c.leaves(to)
	if err != nil {
		return nil, err
	}
	either := maps.Clone(before)
	maps.Copy(either, after)
	var differences []Difference
	for _, path := range slices.Sorted(maps.Keys(either)) {
		if before[path] != after[path] {
			differences = append(differences, Difference{Clip(OneLine(path), longestValue), before[path].shown(), after[path].shown()})
		}
	}
	if left := len(differences) - mostDifferences; left > 0 {
		differences = append(differences[:mostDifferences], Difference{Path: "other fields", To: fmt.Sprint(left, " more differ")})
	}
	return differences, nil
}

func (c Comparison) leaves(document json.RawMessage) (map[string]leaf, error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var fields map[string]any
	if err := decoder.Decode(&fields); err != nil {
		return nil, fmt.Errorf("read a document to compare: %w", err)
	}
	for _, key := range c.Ignored {
		delete(fields, key)
	}
	leaves := map[string]leaf{}
	c.flatten(leaves, "", fields, false)
	return leaves, nil
}

func (c Comparison) flatten(leaves map[string]leaf, path string, value any, secret bool) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, field := range value {
			if !secret && c.isDefault(key, field) {
				continue
			}
			c.flatten(leaves, strings.TrimPrefix(path+"."+key, "."), field, secret || slices.Contains(c.Secret, key))
		}
	case []any:
		c.flattenList(leaves, path, value, secret)
	default:
		leaves[path] = leaf{jsonOf(value), secret}
	}
}

func (c Comparison) isDefault(key string, value any) bool {
	defaults, has := c.Defaults[key]
	return has && slices.Contains(defaults, jsonOf(value))
}

func (c Comparison) flattenList(leaves map[string]leaf, path string, items []any, secret bool) {
	if len(items) == 0 {
		return
	}
	if !slices.ContainsFunc(items, isObject) {
		leaves[path] = leaf{jsonOf(items), secret}
		return
	}
	nameKey := c.nameKey(items)
	for i, item := range items {
		fields, _ := item.(map[string]any)
		if nameKey == "" {
			c.flatten(leaves, fmt.Sprintf("%s[%d]", path, i), item, secret)
			continue
		}
		itemPath, before := fmt.Sprintf("%s[%s]", path, fields[nameKey]), len(leaves)
		delete(fields, nameKey)
		c.flatten(leaves, itemPath, fields, secret)
		if len(leaves) == before {
			leaves[itemPath] = leaf{text: "{}"} // It has only a name.
		}
	}
}

// nameKey returns the key that gives each item a name of its own, or "" if there is none.
func (c Comparison) nameKey(items []any) string {
	for _, key := range c.Names {
		names := map[string]bool{}
		for _, item := range items {
			fields, _ := item.(map[string]any)
			if name, named := fields[key].(string); named {
				names[name] = true
			}
		}
		if len(names) == len(items) {
			return key
		}
	}
	return ""
}

func isObject(value any) bool {
	_, is := value.(map[string]any)
	return is
}

func jsonOf(decoded any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decoded) // It was read from JSON.
	return strings.TrimSpace(text.String())
}
