package script_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/tests/testbed"
)

type references = map[string]config.Secret

func (on target) runWith(run string, secrets references, commands ...string) (stdout string, exit int) {
	on.Helper()
	once := script.Once{Commands: commands, Secrets: script.Secrets(secrets, "us-east-1"), Folder: "db", Run: run}
	return on.run(script.WrapOnce(once, on.windows))
}

func (on target) read(name string) string {
	on.Helper()
	text, err := os.ReadFile(filepath.Join(on.dir, name))
	require.NoError(on, err)
	return string(text)
}

func TestSecretsAreReadByTheRealCLI(t *testing.T) {
	t.Parallel()
	const hostile = "it's \"$(touch pwned)\" * [a]\tb\nsecond line\n"
	on := newTarget(t, false)
	on.env = []string{"AWS_ENDPOINT_URL=" + testbed.Moto(t)}
	for _, args := range [][]string{
		{"ssm", "put-parameter", "--region=us-east-1", "--name=/prod/db", "--type=SecureString", "--value=" + hostile},
		{"secretsmanager", "create-secret", "--region=us-east-1", "--name=prod/db", `--secret-string={"password": "hunter2"}`},
		{"secretsmanager", "create-secret", "--region=us-east-1", "--name=binary", "--secret-binary=YWJj"},
	} {
		command := exec.CommandContext(t.Context(), testbed.Program(t, "aws"), args...)
		command.Env = testbed.Env(t, on.env...)
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
	}

	stdout, exit := on.runWith("first", references{"A": {Parameter: "/prod/db"}, "B": {SecretsManager: "prod/db", Key: "password"}},
		`printf '%s|%s' "$A" "$B" > seen`, `printf 'a %s' "$A"; printf 'b %s or %s c' "$B" "$B"`)
	assert.Zero(t, exit)
	assert.Equal(t, hostile+"|hunter2", on.read("seen"))
	assert.Equal(t, "a [hidden]\n[hidden]\nb [hidden] c", stdout)

	stdout, exit = on.runWith("second", references{"A": {SecretsManager: "binary"}}, "echo ran")
	assert.Empty(t, stdout)
	assert.Equal(t, 1, exit)
}

func TestNothingRunsWithoutItsSecrets(t *testing.T) {
	for name, aws := range map[string]string{
		"denied":        `echo '{"password": "a"}'; exit 254`,
		"empty":         "echo",
		"no JSON":       "echo hunter2",
		"no such key":   `echo '{"user": "app"}'`,
		"a key of null": `echo '{"password": null}'`,
	} {
		on := newTarget(t, false)
		on.write("aws", "#!/bin/sh\n"+aws)
		stdout, exit := on.runWith("first", references{"A": {SecretsManager: "db", Key: "password"}}, "echo ran")
		assert.Empty(t, stdout, name)
		assert.Equal(t, 1, exit, name)
	}
}

func TestASecretIsReadInTheRegionOfItsARN(t *testing.T) {
	secrets := script.Secrets(references{"A": {Parameter: "arn:aws:ssm:eu-west-1:111122223333:parameter/db"}, "B": {Parameter: "/db:3"}}, "us-east-1")
	assert.Contains(t, secrets[0].Arguments(), "--region=eu-west-1")
	assert.Contains(t, secrets[1].Arguments(), "--region=us-east-1")
}

func TestSecretsInPowerShell(t *testing.T) {
	t.Parallel()
	const tools = `
function Get-SSMParameter($Name, $WithDecryption, $Region) { if ($Name -eq '/db' -and $WithDecryption) { @{Value = 'a.*(b'} } else { throw 'denied' } }
function Get-SECSecretValue($SecretId, $Region) { @{SecretString = '{"password": "hunter2"}'} }`
	on := newTarget(t, true)
	on.write("modules/Tools/Tools.psm1", tools)
	on.env = []string{"PSModulePath=" + filepath.Join(on.dir, "modules")}

	stdout, exit := on.runWith("first", references{"A": {Parameter: "/db"}, "B": {SecretsManager: "db", Key: "password"}},
		`Set-Content seen "$env:A|$env:B"`, `"with $env:A"; throw "not $env:B"`)
	assert.Equal(t, 1, exit)
	assert.Equal(t, "a.*(b|hunter2\n", on.read("seen"))
	assert.ElementsMatch(t, []string{"with [hidden]", "not [hidden]"}, strings.Split(strings.TrimSpace(stdout), "\n"))

	stdout, exit = on.runWith("second", references{"A": {Parameter: "/typo"}}, "'ran'")
	assert.Empty(t, stdout)
	assert.Equal(t, 1, exit)
}
