package decode

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/document"
)

// Decode checks v against the struct that dst points to, and fills in whatever is sound. Keys are
// the fields' JSON names, in their exact case. The keys in except are allowed but left to the caller.
//
// It returns what it stored as canonical JSON: compact, with sorted keys, each scalar in the one form
// that its type has, and without nulls or empty lists.
func (v Value) Decode(dst any, except ...string) json.RawMessage {
	data, err := json.Marshal(v.object(reflect.TypeOf(dst).Elem(), except))
	if err == nil {
		err = json.Unmarshal(data, dst)
	}
	if err != nil {
		v.Faultf("cannot be decoded: %v", err)
	}
	return data
}

// as returns v as the value for encoding/json that fits t, or nil if there is none.
func (v Value) as(t reflect.Type) any {
	if !v.Present() {
		return nil
	}
	if t == reflect.TypeFor[time.Time]() {
		return v.Time()
	}
	if custom, ok := reflect.TypeAssert[json.Unmarshaler](reflect.New(t)); ok {
		return v.custom(custom)
	}
	switch t.Kind() {
	case reflect.Pointer:
		return v.as(t.Elem())
	case reflect.Struct:
		return v.object(t, nil)
	case reflect.Map:
		return v.dictionary(t.Elem())
	case reflect.Slice:
		return v.list(t.Elem())
	case reflect.String:
		return v.Text()
	case reflect.Bool:
		return v.Bool()
	case reflect.Int, reflect.Int32, reflect.Int64:
		return v.integer(t.Bits())
	case reflect.Float64:
		return v.Number()
	default:
		v.Faultf("is not supported")
		return nil
	}
}

func (v Value) object(t reflect.Type, except []string) map[string]any {
	fields := v.fieldTypes(t)
	v.Only(append(slices.Sorted(maps.Keys(fields)), except...)...)
	object := map[string]any{}
	for _, entry := range v.entries() {
		field, known := fields[entry.Key]
		if !known || slices.Contains(except, entry.Key) {
			continue
		}
		delete(fields, entry.Key) // Of duplicates, the first is the one that Get finds.
		if value := v.child(entry).as(field); value != nil {
			object[entry.Key] = value
		}
	}
	return object
}

func (v Value) dictionary(elem reflect.Type) map[string]any {
	dictionary := map[string]any{}
	for _, entry := range v.distinctEntries() {
		if value := v.child(entry).as(elem); value != nil {
			dictionary[entry.Key] = value
		}
	}
	return dictionary
}

func (v Value) list(elem reflect.Type) any {
	var list []any
	for _, item := range v.Items() {
		if !item.Present() {
			item.Faultf("is empty; remove it or give it a value")
		}
		list = append(list, item.as(elem))
	}
	if list == nil {
		return nil
	}
	return list
}

// custom offers a scalar to a type that decodes itself: as a number if it was written as one.
func (v Value) custom(dst json.Unmarshaler) any {
	if !v.is(document.Scalar, "a single value") {
		return nil
	}
	data := json.RawMessage(v.node.Text)
	var err error
	if v.node.Quoted || !decimal.Match(data) || !json.Valid(data) {
		data, err = json.Marshal(v.node.Text)
	}
	if err == nil {
		err = dst.UnmarshalJSON(data)
	}
	if err != nil {
		v.Faultf("%v", err)
		return nil
	}
	return data
}

// fieldTypes returns a struct's fields by JSON name, those of embedded structs included.
func (d dialect) fieldTypes(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, d.fieldTypes(field.Type))
		case field.IsExported() && d.lowerCamelCase:
			fields[strings.ToLower(field.Name[:1])+field.Name[1:]] = field.Type
		case field.IsExported() && name != "-":
			fields[cmp.Or(name, field.Name)] = field.Type
		}
	}
	return fields
}
