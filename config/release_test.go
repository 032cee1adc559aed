package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

const (
	deployStep    = "{kind: Deploy, cluster: prod, service: web, taskDefinition: web}"
	migrationStep = "{kind: Migration, scope: prod, name: schema, version: 1, instanceId: i-0a1b2c3d, commands: [migrate]}"
)

func shop(steps string) string {
	return "{kind: Release, region: eu-west-1, name: shop, version: 1.10, steps: [" + steps + "]}"
}

func writeFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestAReleaseTakesItsFilesInAndTheyAreNotAppliedBesideIt(t *testing.T) {
	dir := writeFolder(t, map[string]string{
		"migration.yaml":    migrationStep,
		"release.yaml":      shop("{name: schema, files: [migration.yaml]}, {name: go, approve: }, {name: web, files: [services/web.yaml]}"),
		"services/web.yaml": "{kind: Deploy, cluster: prod, service: web, taskDefinitionFile: web.json}\n---\n" + strings.Replace(deployStep, "service: web", "service: api", 1),
		"services/web.json": `{"family": "web", "containerDefinitions": [{"name": "app", "image": "app:2"}]}`,
	})
	specs, err := config.Load([]string{dir}, nil, "us-east-1")
	require.NoError(t, err)
	require.Len(t, specs, 1)
	var ids []string
	for _, spec := range config.WithInner(specs[0]) {
		ids = append(ids, spec.ID())
	}
	assert.Equal(t, []string{"release/eu-west-1/shop", "migration/eu-west-1/prod/schema/1", "deploy/eu-west-1/prod/web", "deploy/eu-west-1/prod/api"}, ids)

	text, err := json.Marshal(specs[0])
	require.NoError(t, err)
	parsed, err := config.Parse(text, "", "")
	require.NoError(t, err)
	assert.Equal(t, specs[0], parsed)
	var decoded config.Release
	require.NoError(t, json.Unmarshal(text, &decoded))
	assert.Equal(t, specs[0], &decoded)
	assert.Equal(t, "1.10", decoded.Version)
	assert.NotNil(t, decoded.Steps[1].Approve)
}

func TestWhatIsWrongWithARelease(t *testing.T) {
	var many []string
	for i := range 201 {
		many = append(many, strings.Replace(deployStep, "service: web", fmt.Sprint("service: web", i), 1))
	}
	for text, want := range map[string]string{
		shop(""):                     "steps: must list between 1 and 50 steps",
		shop("{name: a}"):            "steps[0]: needs exactly one of",
		shop("{name: a, apply: []}"): "steps[0]: must apply at least one spec",
		shop("{name: a, checks: }"):  "steps[0].checks: must list at least one check",
		shop("{name: a, approve: {}, apply: [" + deployStep + "]}"):                     "steps[0]: needs exactly one of",
		shop("{name: a, approve: {}, for: 1m}"):                                         "steps[0].for: applies only to a step with checks",
		shop("{name: a, approve: false}"):                                               "steps[0].approve: must be a map",
		shop("{name: a, approve: {}}, {name: a, approve: {}}"):                          "steps[1].name: is the name of an earlier step",
		shop("{name: a, apply: [{kind: Deploy, cluster: prod}]}"):                       "steps[0].apply[0].service: is required",
		shop("{name: a, apply: [" + deployStep + ", " + deployStep + "]}"):              "is already in this step",
		shop("{name: a, apply: [" + deployStep + ", " + migrationStep + "]}"):           "give each a step of its own",
		shop("{name: a, apply: [" + strings.Join(many, ", ") + "]}"):                    "at most 200 specs",
		shop("{name: a, files: [release.yaml]}"):                                        "must not be Release inside another release",
		shop("{name: a, files: [absent.yaml]}"):                                         "steps[0].files[0]: ",
		shop("{name: a, apply: [{kind: Deploy, cluster: a, service: b, watch: true}]}"): "never ends",
		strings.Replace(shop("{name: a, approve: {}}"), "1.10", `"1; rm"`, 1):           "version: \"1; rm\" must be",
		"{kind: Release, region: eu-west-1, name: shop, version: 1, undo: {}}":          "version: does not apply with undo",
	} {
		_, err := config.Load([]string{writeFolder(t, map[string]string{"release.yaml": text})}, nil, "")
		require.ErrorContains(t, err, want)
	}

	_, err := config.Parse([]byte(shop("{name: a, files: [/etc/hostname]}")), "", "")
	assert.ErrorContains(t, err, "only the command line reads")
}
