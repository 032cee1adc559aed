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
		{"secrets for a document", documentSpec + "secrets: {A: {parameter: /a}}", "secrets", "only with commands"},
		{"a secret's own value", inlineSpec + "secrets: {A: hunter2}", "secrets.A", "must say where the value is"},
		{"a value for all secrets", inlineSpec + "secrets: hunter2", "secrets", "must say where each value is"},
		{"a secret from nowhere", inlineSpec + "secrets: {A: {key: b}}", "secrets.A", "exactly one of"},
		{"a secret from two places", inlineSpec + "secrets: {A: {parameter: a, secretsManager: b}}", "secrets.A", "exactly one of"},
		{"a secret that is no variable", inlineSpec + "secrets: {a-b: {parameter: a}}", "secrets.a-b", "environment variable"},
		{"a secret that is a parameter", inlineSpec + "parameters: {A: b}\nsecrets: {A: {parameter: a}}", "secrets.A", "also a parameter"},
		{"a file for the CLI to read", inlineSpec + "secrets: {A: {parameter: 'file://a'}}", "secrets.A.parameter", "name or the ARN"},
		{"another service's ARN", inlineSpec + "secrets: {A: {secretsManager: 'arn:aws:s3:::a'}}", "secrets.A.secretsManager", "name or the ARN"},
		{"a snapshot's id", inlineSpec + "snapshots: [snap-1]", "snapshots[0]", "a volume id"},
		{"longer than SSM allows", inlineSpec + "timeout: 49h", "timeout", "between 1s and 48h"},
		{"probes of a subnet", readySpec + "ready: {probes: [a]}", "ready.probes", "only with instanceId"},
		{"subnets and an instance", readySpec + "instanceId: i-1", "subnetIds", "one of the two"},
		{"a fleet's volume", fleetSpec + "ready: {volumeIds: [vol-1]}", "ready.volumeIds", "not to a fleet"},
	})
}

func TestPlainSecretsAreFound(t *testing.T) {
	for text, place := range map[string]string{
		inlineSpec + "parameters: {PGPASSWORD: hunter2}":                                    "parameters.PGPASSWORD",
		documentSpec + "parameters: {apiKey: abc}":                                          "parameters.apiKey",
		inlineSpec + "parameters: {DATABASE_URL: 'postgres://app:hunter2@db/app'}":          "parameters.DATABASE_URL",
		inlineSpec + "dryRun: {parameters: {MYSQL_PWD: hunter2}}":                           "dryRun.parameters.MYSQL_PWD",
		onAnInstance + `commands: [ls, "PGPASSWORD='hunter2' psql"]`:                        "commands[1]",
		onAnInstance + `commands: ['PGPASSWORD="$(cat f)" psql postgres://app:$P@db:5432']`: "",
		inlineSpec + "parameters: {PASSWORD_FILE: a, RESET_PASSWORD: true, BYPASS: all}":    "",
		inlineSpec + "parameters: {GOOGLE_CREDENTIALS: /etc/app/key.json}":                  "",
		inlineSpec + "dryRun: {commands: ['psql \"host=db password=hunter2\"']}":            "dryRun.commands[0]",
		documentSpec + "parameters: {password: '{{ssm-secure:/db}}', secret: 'arn:aws:x'}":  "",
		inlineSpec + "secrets: {PGPASSWORD: {secretsManager: 'rds!db-1', key: password}}":   "",
	} {
		specs, err := load(text)
		require.NoError(t, err, text)
		err = specs[0].(*config.Migration).PlainSecret()
		if place == "" {
			require.NoError(t, err, text)
			continue
		}
		require.ErrorContains(t, err, place+" seems to hold a secret", text)
		assert.Contains(t, err.Error(), "`secrets`")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
