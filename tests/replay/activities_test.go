package replay

import (
	"cmp"
	"encoding"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/metrics"
)

var updatePayloads = flag.Bool("update", false, "add new activities and fields to "+payloadsFile)

const payloadsFile = "testdata/payloads.txt"

// retiredActivities are in stored histories, and no worker has them any more. Only frozen workflow code
// may name them. A name is never used again, because an old worker would run it with the old meaning.
var retiredActivities = []string{
	"AdmitDrains", "AwaitBudget", "AwaitConnections", "AwaitDeparture", "AwaitDrainCommands", "AwaitIdle", "AwaitTasks",
	"ConfirmEmpty", "ContinueLaunches", "ContinueTerminations", "CordonNodes", "CountAgainstBudget", "DeregisterTargets",
	"DrainContainerHosts", "EvictPods", "FindContainerHosts", "FindTargets", "GuardNodes", "HeartbeatHooks", "PermitDrains",
	"ReleaseBudget", "RestoreInstances", "SendDrainCommands", "ShowDrains", "TellFleets", "TerminateDrained", "WatchInstances",
	"WatchJoins",
	"ClaimAndSend",
	"DeleteClaims",
}

// TestEveryActivityIsInAStoredHistory keeps the replay of stored histories from passing over code that it never runs.
func TestEveryActivityIsInAStoredHistory(t *testing.T) {
	t.Parallel()
	stored := map[string]bool{}
	for _, file := range storedHistories(t) {
		for _, event := range loadHistory(t, file).GetEvents() {
			if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
				stored[scheduled.GetActivityType().GetName()] = true
			}
		}
	}
	registered := registeredActivities(t)
	for name := range registered {
		assert.True(t, stored[name], "no stored history has %s; add a play that reaches it, and record it with -record", name)
	}
	for name := range stored {
		known := registered[name] != nil || slices.Contains(retiredActivities, name)
		assert.True(t, known, "running workflows may schedule %s; register it, or list it in retiredActivities", name)
	}
	for _, name := range retiredActivities {
		assert.True(t, stored[name], "%s is retired, and no stored history has it", name)
		assert.Nil(t, registered[name], "%s is retired, and its name may not be used again", name)
	}
}

// TestActivityPayloadsOnlyGrow covers what a replay does not. JSON drops a field that it does not know,
// so a renamed one is silently lost between a running workflow and a worker of another release.
func TestActivityPayloadsOnlyGrow(t *testing.T) {
	t.Parallel()
	present := payloadFields{}
	for name, signature := range registeredActivities(t) {
		present.addActivity(name, signature)
	}
	pinned := readPayloadFields(t)
	maps.DeleteFunc(pinned, func(field payloadField, _ bool) bool { return slices.Contains(retiredActivities, field.activity) })

	require.Empty(t, pinned.without(present).String(), "these were removed, renamed or retyped; keep them, or retire the activity and use a new name")
	if *updatePayloads {
		require.NoError(t, os.WriteFile(payloadsFile, []byte(present.String()), 0o644))
		return
	}
	assert.Empty(t, present.without(pinned).String(), "these are new; pin them with: go test ./tests/replay -run %s -update", t.Name())
}

// activityRegistry takes a worker's place, and holds each activity's signature under its name.
type activityRegistry map[string]reflect.Type

func registeredActivities(t *testing.T) activityRegistry {
	t.Helper()
	outside, err := activities.New(activities.Options{Settings: config.DefaultSettings(), Metrics: metrics.New()})
	require.NoError(t, err)
	registry := activityRegistry{}
	outside.Register(registry)
	return registry
}

func (r activityRegistry) RegisterActivity(a any) {
	r.RegisterActivityWithOptions(a, activity.RegisterOptions{})
}

// RegisterActivityWithOptions follows the SDK, for which the name is a prefix if it is given a struct.
func (r activityRegistry) RegisterActivityWithOptions(a any, options activity.RegisterOptions) {
	value := reflect.ValueOf(a)
	if value.Kind() == reflect.Func {
		r[options.Name] = value.Type()
		return
	}
	for i := range value.NumMethod() {
		r[options.Name+value.Type().Method(i).Name] = value.Method(i).Type()
	}
}

func (activityRegistry) RegisterDynamicActivity(any, activity.DynamicRegisterOptions) {
	panic("a dynamic activity has no name to pin")
}

// payloadField is one JSON key in an activity's argument or result.
type payloadField struct {
	activity string
	// object is the path of the object that has the key, such as ".argument.for.subjects".
	object string
	// key comes with its JSON type, as in "causes:[]object".
	key string
}

// payloadFields is a set. Its text has a line for each object: the activity, the path, and the keys.
type payloadFields map[payloadField]bool

func readPayloadFields(t *testing.T) payloadFields {
	t.Helper()
	text, err := os.ReadFile(payloadsFile)
	require.NoError(t, err)
	fields := payloadFields{}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		require.Greater(t, len(words), 2, "a line of %s", payloadsFile)
		for _, key := range words[2:] {
			fields[payloadField{activity: words[0], object: words[1], key: key}] = true
		}
	}
	return fields
}

func (p payloadFields) String() string {
	keys := map[string][]string{}
	for field := range p {
		object := field.activity + " " + field.object
		keys[object] = append(keys[object], field.key)
	}
	var text strings.Builder
	for _, object := range slices.Sorted(maps.Keys(keys)) {
		slices.Sort(keys[object])
		text.WriteString(object + " " + strings.Join(keys[object], " ") + "\n")
	}
	return text.String()
}

func (p payloadFields) without(other payloadFields) payloadFields {
	rest := maps.Clone(p)
	maps.DeleteFunc(rest, func(field payloadField, _ bool) bool { return other[field] })
	return rest
}

// addActivity takes the signature that all have: func(context.Context, In) (Out, error).
func (p payloadFields) addActivity(name string, signature reflect.Type) {
	p.addKey(name, ".", "argument", signature.In(1), nil)
	p.addKey(name, ".", "result", signature.Out(0), nil)
}

// addKey adds a key and all that is below it. Parents are the structs that it is in, at which a recursive type ends.
func (p payloadFields) addKey(name, object, key string, goType reflect.Type, parents []reflect.Type) {
	jsonType, inner := jsonTypeOf(goType)
	p[payloadField{activity: name, object: object, key: key + ":" + jsonType}] = true
	if inner == nil || slices.Contains(parents, inner) {
		return
	}
	path := strings.TrimSuffix(object, ".") + "." + key
	for innerKey, innerType := range jsonKeysOf(inner) {
		p.addKey(name, path, innerKey, innerType, append(slices.Clip(parents), inner))
	}
}

// jsonKeysOf follows encoding/json: an embedded struct lends its keys, unless the outer one has them too.
func jsonKeysOf(structType reflect.Type) map[string]reflect.Type {
	own, lent := map[string]reflect.Type{}, map[string]reflect.Type{}
	for i := range structType.NumField() {
		field := structType.Field(i)
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		jsonType, inner := jsonTypeOf(field.Type)
		switch {
		case key == "-":
		case key == "" && field.Anonymous && jsonType == "object":
			maps.Copy(lent, jsonKeysOf(inner))
		case field.IsExported():
			own[cmp.Or(key, field.Name)] = field.Type
		}
	}
	maps.Copy(lent, own)
	return lent
}

// jsonTypeOf also returns the struct that a type holds, if it has keys to pin.
func jsonTypeOf(goType reflect.Type) (jsonType string, inner reflect.Type) {
	kind := goType.Kind()
	switch {
	case kind == reflect.Pointer:
		return jsonTypeOf(goType.Elem())
	case goType == reflect.TypeFor[time.Time]():
		return "time", nil
	case kind == reflect.Interface, goType == reflect.TypeFor[json.RawMessage]():
		return "any", nil
	case kind == reflect.String, goType.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return "string", nil
	case kind == reflect.Struct:
		return "object", goType
	case kind == reflect.Slice, kind == reflect.Array:
		jsonType, inner = jsonTypeOf(goType.Elem())
		return "[]" + jsonType, inner
	case kind == reflect.Map:
		jsonType, inner = jsonTypeOf(goType.Elem())
		return "{}" + jsonType, inner
	case kind == reflect.Bool:
		return "boolean", nil
	default:
		return "number", nil
	}
}
