package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

const migrationWithVariables = `
kind: Migration
region: us-east-1
scope: prod
name: schema
version: ${VERSION}
instanceId: i-0a1b2c3d
timeout: ${MINUTES}m
parameters:
  TO: ${TO}
  KEPT: $${HOME} costs $5, and ${1}
commands:
  - cd "${HOME}" && migrate --to "${TO}" $$
`

func loadWith(text string, options config.LoadOptions) ([]config.Spec, error) {
	return config.LoadWith([]string{"-"}, strings.NewReader(text), options)
}

func TestVariablesAreValuesAndCommandsKeepTheirOwn(t *testing.T) {
	const hostile = "x\"\nscope: other ${VERSION}"
	environment := map[string]string{"VERSION": "9", "MINUTES": "5", "HOME": "/root"}
	specs, err := loadWith(migrationWithVariables, config.LoadOptions{
		Variables: map[string]string{"VERSION": "1.10", "TO": hostile},
		Environment: func(name string) (string, bool) {
			value, set := environment[name]
			return value, set
		},
	})
	require.NoError(t, err)
	migration := specs[0].(*config.Migration)
	assert.Equal(t, "migration/us-east-1/prod/schema/1.10", migration.ID())
	assert.Equal(t, "5m", migration.Timeout.String())
	assert.Equal(t, map[string][]string{"TO": {hostile}, "KEPT": {"${HOME} costs $5, and ${1}"}}, migration.Parameters)
	assert.Equal(t, []string{`cd "${HOME}" && migrate --to "${TO}" $$`}, migration.Commands)
}

func TestVariablesAreReplacedOnlyOnRequest(t *testing.T) {
	text := strings.NewReplacer("${VERSION}", "1", "${MINUTES}", "5").Replace(migrationWithVariables)
	t.Setenv("TO", "7")
	specs, err := loadWith(text, config.LoadOptions{})
	require.NoError(t, err)
	assert.Equal(t, []string{"${TO}"}, specs[0].(*config.Migration).Parameters["TO"])
}

func TestAVariableThatWouldBeLostIsAnError(t *testing.T) {
	given := config.LoadOptions{Variables: map[string]string{"VERSION": "1", "MINUTES": "5", "TO": "7", "EMPTY": "", "BIG": strings.Repeat("x", 600<<10)}}
	for edit, want := range map[[2]string]string{
		{"TO: ${TO}", "TO: ${TAG}"}:       "<stdin>:10:7: the variable TAG is not set",
		{"TO: ${TO}", "TO: ${EMPTY}"}:     "the variable EMPTY is empty",
		{"TO: ${TO}", "TO: ${TO:-1}"}:     `"${TO:-1}" is not a variable`,
		{"TO: ${TO}", "TO: ${BIG}${BIG}"}: "larger than 1 MiB",
		{`"${TO}"`, "${VERSION}"}:         "--set does not reach ${VERSION} here",
	} {
		_, err := loadWith(strings.Replace(migrationWithVariables, edit[0], edit[1], 1), given)
		assert.ErrorContains(t, err, want)
	}
}

func TestVariablesReachAnIncludedFile(t *testing.T) {
	dir := writeFolder(t, map[string]string{
		"deploy.yaml": "{kind: Deploy, region: us-east-1, cluster: prod, service: web, taskDefinitionFile: web.json}",
		"web.json":    `{"family": "web", "containerDefinitions": [{"name": "app", "image": "app:${TAG}", "command": ["sh", "-c", "serve ${PORT}"]}]}`,
	})
	specs, err := config.LoadWith([]string{filepath.Join(dir, "deploy.yaml")}, nil, config.LoadOptions{Variables: map[string]string{"TAG": "2"}})
	require.NoError(t, err)
	assert.Contains(t, string(specs[0].(*config.Deploy).Definition), `"app:2"`)
	assert.Contains(t, string(specs[0].(*config.Deploy).Definition), "serve ${PORT}")
}
