package sandbox

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// form reads flattened parameters, such as Filter.1.Value.2, from some depth down.
type form struct {
	values url.Values
	prefix string
}

func (f form) text(name string) string { return f.values.Get(f.prefix + name) }
func (f form) has(name string) bool    { return f.values.Has(f.prefix + name) }
func (f form) child(name string) form  { return form{f.values, f.prefix + name + "."} }

// number is 0 for a parameter that is missing.
func (f form) number(name string) float64 {
	n, _ := strconv.ParseFloat(f.text(name), 64)
	return n
}

func (f form) count(name string) int { return int(f.number(name)) }

func (f form) texts(name string) (texts []string) {
	for i := 1; f.has(name + "." + strconv.Itoa(i)); i++ {
		texts = append(texts, f.text(name+"."+strconv.Itoa(i)))
	}
	return texts
}

func (f form) items(name string) (items []form) {
	keys := slices.Collect(maps.Keys(f.values))
	for i := 1; ; i++ {
		item := f.child(name + "." + strconv.Itoa(i))
		if !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, item.prefix) }) {
			return items
		}
		items = append(items, item)
	}
}

// Tags is a resource's tags.
type Tags map[string]string

func (t Tags) with(more Tags) Tags {
	merged := Tags{}
	maps.Copy(merged, t)
	maps.Copy(merged, more)
	return merged
}

func (f form) tags() Tags {
	tags := Tags{}
	for _, tag := range f.items("Tag") {
		tags[tag.text("Key")] = tag.text("Value")
	}
	return tags
}

// tagSpecifications returns the tags asked for at creation, which must be for the resource created.
func (f form) tagSpecifications(resourceType string) (tags Tags, err error) {
	for _, specification := range f.items("TagSpecification") {
		if stated := specification.text("ResourceType"); stated != resourceType || tags != nil {
			return nil, refuse("InvalidParameterValue", "'%s' is not a valid taggable resource type for this operation, or is given twice.", stated)
		}
		tags = specification.tags()
	}
	return tags, nil
}

type tagXML struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

func (t Tags) xml() (list []tagXML) {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		list = append(list, tagXML{key, t[key]})
	}
	return list
}

// paging is the end of a reply that may have more pages.
type paging struct {
	NextToken string `xml:"nextToken,omitempty" json:",omitempty"`
}

// page returns the part of a list that a request asks for, converted for the wire.
func page[T, Wire any](c *Cloud, f form, items []T, convert func(T) Wire) ([]Wire, paging) {
	return pageFrom(c, f.text("NextToken"), f.count("MaxResults"), items, convert)
}

func pageFrom[T, Wire any](c *Cloud, token string, most int, items []T, convert func(T) Wire) (wire []Wire, more paging) {
	from, _ := strconv.Atoi(token) // No token is the first page.
	from = min(max(from, 0), len(items))
	to := min(from+c.pageSize(most), len(items))
	if to < len(items) {
		more.NextToken = strconv.Itoa(to)
	}
	for _, item := range items[from:to] {
		wire = append(wire, convert(item))
	}
	return wire, more
}

func (c *Cloud) pageSize(asked int) int {
	if asked <= 0 {
		return c.options.PageSize
	}
	return min(asked, c.options.PageSize)
}

// returned is the reply of a call that has nothing to say but whether it worked.
type returned struct {
	Return bool `xml:"return"`
}
