package decode

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/interlock-ops/interlock/config/internal/document"
)

// Request says how to read the body of a call to one of AWS's JSON APIs, from a file that another tool wrote.
// Fields may be spelled as the API or as CloudFormation spells them. One that the SDK lacks is carried as it is.
type Request struct {
	// Aliases are CloudFormation's names for fields, where more than their case differs.
	Aliases map[string]string
	// KeptEmpty are the fields that say something even if they are empty. Other empty fields are
	// left out, since consoles write them and the APIs refuse them.
	KeptEmpty []string
}

// Read checks v against an SDK struct, and returns its fields for encoding/json, less those in except.
func (r Request) Read(v Value, t reflect.Type, except ...string) map[string]any {
	v = v.WithLowerCamelCase()
	fields, object := v.fieldTypes(t), map[string]any{}
	names, seen := slices.Sorted(maps.Keys(fields)), map[string]bool{}
	for _, entry := range v.distinctEntries() {
		name, known := r.fieldName(entry.Key, names)
		child := v.child(entry)
		var value any
		switch {
		case slices.Contains(except, name):
		case seen[name]:
			v.keyFaultf(entry, "is already set, as %s in another case", name)
		case known:
			value = r.value(child, fields[name], isCapitalised(entry.Key))
		default:
			value = v.newerField(entry, names)
		}
		seen[name] = true
		omitted := known && isEmpty(value) && !slices.Contains(r.KeptEmpty, name)
		if value != nil && !omitted {
			object[name] = value
		}
	}
	return object
}

func (r Request) fieldName(key string, names []string) (name string, known bool) {
	alias, aliased := r.Aliases[key]
	for _, name := range names {
		if strings.EqualFold(name, key) || aliased && name == alias {
			return name, true
		}
	}
	return key, false
}

// value reads a known field. It is from a template if its key was spelled as CloudFormation's are.
func (r Request) value(v Value, t reflect.Type, fromTemplate bool) any {
	if !v.Present() {
		return nil
	}
	if fromTemplate && v.needsStack() {
		v.Faultf(needsStack)
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return r.value(v, t.Elem(), fromTemplate)
	case reflect.Struct:
		return r.Read(v, t)
	case reflect.Interface:
		return v.verbatim(fromTemplate) // A union, whose members reflection cannot list.
	case reflect.Slice:
		return r.list(v, t.Elem(), fromTemplate)
	case reflect.Map:
		return r.dictionary(v, t.Elem(), fromTemplate)
	default:
		return v.as(t)
	}
}

func (r Request) list(v Value, elem reflect.Type, fromTemplate bool) any {
	var list []any
	for _, item := range v.Items() {
		if !item.Present() {
			item.Faultf("is empty; remove it or give it a value")
		}
		list = append(list, r.value(item, elem, fromTemplate))
	}
	if list == nil {
		return nil
	}
	return list
}

// userKeys is a map whose keys are the user's own, and not a struct's fields.
type userKeys map[string]any

func (r Request) dictionary(v Value, elem reflect.Type, fromTemplate bool) userKeys {
	dictionary := userKeys{}
	for _, entry := range v.distinctEntries() {
		value := r.value(v.child(entry), elem, fromTemplate)
		if value != nil {
			dictionary[entry.Key] = value
		}
	}
	return dictionary
}

// newerField reads a field that the SDK lacks, unless it is more likely a slip for one that is missing.
func (v Value) newerField(entry document.Entry, names []string) any {
	meant, isClose := Closest(entry.Key, names)
	switch {
	case isClose && !v.Get(meant).Written():
		v.keyFaultf(entry, "unknown field; did you mean %s?", meant)
	case isCapitalised(entry.Key):
		v.keyFaultf(entry, "unknown field; if it is new, spell it and the fields inside it as the API does, with a small first letter")
	default:
		return v.child(entry).verbatim(false)
	}
	return nil
}

// needsStack reports whether v is an intrinsic function, or holds a dynamic reference.
func (v Value) needsStack() bool {
	if len(v.node.Entries) == 1 {
		key := v.node.Entries[0].Key
		return key == "Ref" || strings.HasPrefix(key, "Fn::")
	}
	return strings.Contains(v.node.Text, "{{resolve:")
}

// verbatim returns v with no type to go by, so a scalar is what JSON would take it for.
func (v Value) verbatim(lowerKeys bool) any {
	switch {
	case !v.Present():
		return nil
	case v.node.Kind == document.List:
		list := []any{}
		for _, item := range v.Items() {
			list = append(list, item.verbatim(lowerKeys))
		}
		return list
	case v.node.Kind == document.Map:
		object := userKeys{}
		for _, entry := range v.distinctEntries() {
			key := entry.Key
			if lowerKeys {
				first, size := utf8.DecodeRuneInString(key)
				key = string(unicode.ToLower(first)) + key[size:]
			}
			object[key] = v.child(entry).verbatim(lowerKeys)
		}
		return object
	case !v.node.Quoted && json.Valid([]byte(v.node.Text)):
		return json.RawMessage(v.node.Text)
	default:
		return v.node.Text
	}
}

func isCapitalised(key string) bool {
	first, _ := utf8.DecodeRuneInString(key)
	return unicode.IsUpper(first)
}

func isEmpty(value any) bool {
	object, isObject := value.(map[string]any)
	text, isText := value.(string)
	return isObject && len(object) == 0 || isText && text == ""
}

// NewerFields returns the paths of the fields of a JSON body that an SDK struct lacks, with no
// indices. It leaves out those that are false, zero or empty, which an API need not give back.
func NewerFields(body json.RawMessage, t reflect.Type) []string {
	var value any
	_ = json.Unmarshal(body, &value) // What is not JSON has no fields.
	paths := newerFields(value, t, "")
	slices.Sort(paths)
	return slices.Compact(paths)
}

func newerFields(value any, t reflect.Type, path string) (paths []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	items, _ := value.([]any)
	for _, item := range items {
		paths = append(paths, newerFields(item, t, path)...)
	}
	object, _ := value.(map[string]any)
	fields := dialect{lowerCamelCase: true}.fieldTypes(t)
	for key, child := range object {
		field, known := fields[key]
		switch {
		case known:
			paths = append(paths, newerFields(child, field, join(path, key))...)
		case !isZero(child):
			paths = append(paths, join(path, key))
		}
	}
	return paths
}

func isZero(value any) bool {
	items, isList := value.([]any)
	return value == nil || isEmpty(value) || isList && len(items) == 0 || reflect.ValueOf(value).IsZero()
}

const needsStack = "is worked out by CloudFormation when it deploys a stack; write the value itself"

// ForbidStackValues records a fault at each field inside v that only a CloudFormation stack could fill in.
func (v Value) ForbidStackValues() {
	switch {
	case !v.Present():
	case v.needsStack():
		v.Faultf(needsStack)
	case v.node.Kind == document.List:
		for _, item := range v.Items() {
			item.ForbidStackValues()
		}
	case v.node.Kind == document.Map:
		for _, entry := range v.entries() {
			v.child(entry).ForbidStackValues()
		}
	}
}
