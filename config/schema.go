package config

import _ "embed"

//go:embed schema.json
var schema string

// Schema returns the JSON Schema of a spec. It knows each field and its type, and [Load] checks more.
func Schema() string { return schema }
