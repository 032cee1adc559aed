package config_test

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/interlock-ops/interlock/config"
)

var update = flag.Bool("update", false, "write schema.json")

// scalar is for text, which a spec may write as a number or a boolean.
func scalar() []*jsonschema.Schema {
	return []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}
}

func enum[T any](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

func special(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[config.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^(\d*\.?\d+(ns|us|ms|s|m|h))+$`}
	case reflect.TypeFor[json.RawMessage]():
		return &jsonschema.Schema{Type: "object"}
	case reflect.TypeFor[config.Specs]():
		return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Ref: "#"}}
	case reflect.TypeFor[config.Then]():
		return enum(config.ThenKeep, config.ThenTerminate)
	case reflect.TypeFor[config.Which]():
		return enum(config.WhichOutdated, config.WhichAll)
	case reflect.TypeFor[config.RollAction]():
		return enum(config.ActionReplace, config.ActionReboot, config.ActionCommands)
	case reflect.TypeFor[config.RollOrder]():
		return enum(config.OrderZone, config.OrderOldest)
	case reflect.TypeFor[config.Evictable]():
		return enum(config.Evictables()...)
	case reflect.TypeFor[config.EscalationStep]():
		return enum(config.EscalationSteps()...)
	case reflect.TypeFor[config.Volumes]():
		return enum(config.VolumesRetain, config.VolumesDelete, config.VolumesSnapshot)
	case reflect.TypeFor[config.Egress]():
		return enum(config.EgressInternet, config.EgressEndpoints, config.EgressNone)
	case reflect.TypeFor[map[string][]string]():
		values := &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{AnyOf: scalar()}}
		return &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{AnyOf: append(scalar(), values)}}
	}
	if t.Kind() == reflect.String {
		return &jsonschema.Schema{AnyOf: scalar()}
	}
	return nil
}

// generate describes each kind by its Go type, whose comments become the editor's help.
func generate(t *testing.T) string {
	reflector := jsonschema.Reflector{Mapper: special, Anonymous: true}
	require.NoError(t, reflector.AddGoComments("github.com/interlock-ops/interlock/config", ".", jsonschema.WithFullComment()))
	root := &jsonschema.Schema{
		Version: jsonschema.Version, Title: "An Interlock spec", Type: "object", Required: []string{"kind"},
		Properties: jsonschema.NewProperties(), Definitions: jsonschema.Definitions{},
	}
	root.Properties.Set("kind", enum(config.Kinds()...))
	files := map[string][]string{config.KindFleet: {"spotFleetFile", "ec2FleetFile"}, config.KindDeploy: {"taskDefinitionFile"}}
	for _, name := range config.Kinds() {
		spec := config.EmptySpec(name)
		reflected := reflector.Reflect(spec)
		maps.Copy(root.Definitions, reflected.Definitions)
		kind := root.Definitions[spec.Kind()]
		kind.Required = slices.DeleteFunc(kind.Required, func(field string) bool { return field == "region" })
		kind.Properties.Set("kind", enum(spec.Kind()))
		kind.Properties.Set("apiVersion", enum("interlock/v1"))
		for _, field := range files[spec.Kind()] {
			kind.Properties.Set(field, &jsonschema.Schema{Type: "string", Description: "The path of a file, relative to the spec."})
		}
		is := &jsonschema.Schema{Properties: jsonschema.NewProperties(), Required: root.Required}
		is.Properties.Set("kind", enum(spec.Kind()))
		root.AllOf = append(root.AllOf, &jsonschema.Schema{If: is, Then: &jsonschema.Schema{Ref: reflected.Ref}})
	}
	stepFiles := &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}, Description: "Files of more specs to apply, relative to this one."}
	root.Definitions["ReleaseStep"].Properties.Set("files", stepFiles)
	text, err := json.MarshalIndent(root, "", " ")
	require.NoError(t, err)
	return string(text) + "\n"
}

func TestTheSchemaIsThatOfTheTypes(t *testing.T) {
	if *update {
		require.NoError(t, os.WriteFile("schema.json", []byte(generate(t)), 0o644))
		return
	}
	assert.Equal(t, generate(t), config.Schema(), "run `make docs`")
}

func TestTheSchemaTakesTheExamplesAndMarksMistakes(t *testing.T) {
	document, err := validator.UnmarshalJSON(strings.NewReader(config.Schema()))
	require.NoError(t, err)
	compiler := validator.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", document))
	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	validate := func(text string) error {
		var spec any
		require.NoError(t, yaml.Unmarshal([]byte(text), &spec))
		return schema.Validate(spec)
	}

	paths, err := filepath.Glob("../examples/*.yaml")
	require.NoError(t, err)
	farm, err := filepath.Glob("../examples/farm/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, farm)
	for _, path := range slices.Concat(paths, farm, []string{"../examples/activemq/scaledown.yaml"}) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.NoError(t, validate(string(text)), path)
	}
	for spec, complaint := range map[string]string{
		"{kind: Drain, instanceId: i-1, than: keep}":           "'than' not allowed",
		"{kind: Drain, instanceId: i-1, then: stop}":           "must be one of 'keep', 'terminate'",
		"{kind: Drain, instanceId: i-1, drain: {timeout: 90}}": "want string",
		"{kind: Drain}":  "missing property 'instanceId'",
		"{kind: Drains}": "must be one of 'Deploy'",
	} {
		assert.ErrorContains(t, validate(spec), complaint)
	}
}

func TestTheManualHasEveryField(t *testing.T) {
	manual, err := os.ReadFile("../docs/specs.md")
	require.NoError(t, err)
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal([]byte(config.Schema()), &schema))
	require.NotEmpty(t, schema.Definitions)
	for name, definition := range schema.Definitions {
		for field := range definition.Properties.KeysFromOldest() {
			assert.True(t, regexp.MustCompile("[`.]"+field+"[`.:]").Match(manual), "docs/specs.md lacks %s of %s", field, name)
		}
	}
}
