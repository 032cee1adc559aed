package config_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

const (
	migrationHead = "kind: Migration\nscope: prod-db\nname: schema\nversion: 1.10\n"
	onAnInstance  = migrationHead + "instanceId: i-1\n"
	inlineSpec    = onAnInstance + "commands: [migrate]\n"
	documentSpec  = onAnInstance + "document: Migrate\n"
)

func TestADryRunIsTheRealOneWithItsChanges(t *testing.T) {
	specs, err := load(documentSpec + "parameters: {dryRun: false, targets: [a, 010]}\ndryRun: {parameters: {dryRun: true}}")
	require.NoError(t, err)
	spec := specs[0].(*config.Migration)
	assert.Equal(t, "migration/us-east-1/prod-db/schema/1.10", spec.ID())
	assert.Equal(t, map[string][]string{"dryRun": {"true"}, "targets": {"a", "010"}}, spec.ScriptOf(true).Parameters)
	assert.Equal(t, map[string][]string{"dryRun": {"false"}, "targets": {"a", "010"}}, spec.ScriptOf(false).Parameters)

	sent, err := json.Marshal(spec)
	require.NoError(t, err)
	parsed, err := config.Parse(sent, config.KindMigration, "")
	require.NoError(t, err)
	assert.Equal(t, spec, parsed)
}

func TestMigrationFaults(t *testing.T) {
	testRefusals(t, []refusal{
		{"no scope", "kind: Migration\nname: a\nversion: 1\ninstanceId: i-1\ncommands: [a]", "scope", "is required"},
		{"no target", migrationHead + "commands: [a]", "instanceId", "unless tags"},
		{"two targets", inlineSpec + "tags: {role: db}", "tags", "one of the two"},
		{"a tag that would be dropped", migrationHead + "commands: [a]\ntags: {role: db, env: }", "tags.env", "needs a value"},
		{"nothing to run", onAnInstance, "document", "unless there are commands"},
		{"two things to run", documentSpec + "commands: [a]", "commands", "one of the two"},
		{"a version of no document", inlineSpec + "documentVersion: 2", "documentVersion", "only with document"},
		{"no variable's name", inlineSpec + "parameters: {'a;b': c}", `parameters."a;b"`, "environment variable"},
		{"a list for a variable", inlineSpec + "parameters: {A: [b, c]}", "parameters.A", "one value"},
		{"an empty dry run", inlineSpec + "dryRun: {}", "dryRun", "would run twice"},
		{"a dry run that is real", documentSpec + "parameters: {a: b}\ndryRun: {parameters: {a: b}}", "dryRun", "would run twice"},
		{"a snapshot's id", inlineSpec + "snapshots: [snap-1]", "snapshots[0]", "a volume id"},
		{"longer than SSM allows", inlineSpec + "timeout: 49h", "timeout", "between 1s and 48h"},
		{"probes of a subnet", readySpec + "ready: {probes: [a]}", "ready.probes", "only with instanceId"},
		{"subnets and an instance", readySpec + "instanceId: i-1", "subnetIds", "one of the two"},
		{"a fleet's volume", fleetSpec + "ready: {volumeIds: [vol-1]}", "ready.volumeIds", "not to a fleet"},
	})
}
