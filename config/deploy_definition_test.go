package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

const deployHead = "kind: Deploy\ncluster: prod\nservice: web\n"

func TestATaskDefinitionReadsTheSameWhoeverWroteIt(t *testing.T) {
	const fields = `"family": "web", "cpu": "256", "proxyConfiguration": {"containerName": "app", "properties": [{"name": "AppPorts", "value": "80"}]},
		"volumes": [{"name": "data", "efsVolumeConfiguration": {"fileSystemId": "fs-1"}}, {"name": "scratch", "dockerVolumeConfiguration": {}}]`
	const container = `"name": "app", "image": "web:2", "essential": true, "command": ["run", ""], "environment": [{"name": "Debug", "value": ""}],
		"logConfiguration": {"logDriver": "splunk", "options": {"Tag": ""}},
		"resourceRequirements": [{"type": "GPU", "sharingStrategy": {"nvidiaMps": {"memory": 4000}}}]`
	const tags = `"tags": [{"key": "team", "value": "shop"}]`
	const request = `{` + fields + `, ` + tags + `, "containerDefinitions": [{` + container + `}]}`
	const properties = `{Family: web, Cpu: 256, Tags: [{Key: team, Value: shop}],
		ProxyConfiguration: {ContainerName: app, ProxyConfigurationProperties: [{Name: AppPorts, Value: 80}]},
		Volumes: [{Name: data, EFSVolumeConfiguration: {FilesystemId: fs-1}}, {Name: scratch, DockerVolumeConfiguration: {}}],
		ContainerDefinitions: [{Name: app, Image: "web:2", Essential: "true", Command: [run, ""], Environment: [{Name: Debug, Value: ""}],
		LogConfiguration: {LogDriver: splunk, Options: {Tag: ""}},
		ResourceRequirements: [{Type: GPU, SharingStrategy: {NvidiaMps: {Memory: 4000}}}]}]}`
	const resource = `{Type: "AWS::ECS::TaskDefinition", DependsOn: Logs, Properties: ` + properties + `}`
	for name, text := range map[string]string{
		"a request": request,
		"a description": `{"taskDefinition": {` + fields + `, "revision": 7, "status": "DELETE_IN_PROGRESS", "deleteRequestedAt": 1.7e9,
			"registeredAt": "2030-01-31T12:00:00+01:00", "containerDefinitions": [{` + container + `}]}, ` + tags + `}`,
		"the console's": `{` + fields + `, ` + tags + `, "taskRoleArn": "", "pidMode": null, "placementConstraints": [], "compatibilities": ["EC2"],
			"containerDefinitions": [{` + container + `, "repositoryCredentials": {"credentialsParameter": ""}, "healthCheck": {}, "links": null}]}`,
		"CloudFormation's properties": properties,
		"a resource":                  resource,
		"a template":                  `{Resources: {Logs: {Type: "AWS::Logs::LogGroup"}, Task: ` + resource + `}}`,
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"task": strings.ReplaceAll(text, "\t", " ")})
			specs, err := load(deployHead + "taskDefinitionFile: task")
			require.NoError(t, err)
			assert.JSONEq(t, request, string(specs[0].(*config.Deploy).Definition))

			sent, err := config.Parse([]byte(encode(t, specs[0])), "", "")
			require.NoError(t, err)
			assert.Equal(t, specs[0], sent, "a worker reads the same")
		})
	}
}

func TestTaskDefinitionFaults(t *testing.T) {
	const head = deployHead + "definition: "
	const task = "{Type: 'AWS::ECS::TaskDefinition'}"
	container := func(fields string) string {
		return head + "{Family: web, ContainerDefinitions: [{Name: a, " + fields + "}]}"
	}
	testRefusals(t, []refusal{
		{"no family", head + "{containerDefinitions: [{name: a}]}", "definition.family", "is required"},
		{"no container", head + "{family: web}", "definition.containerDefinitions", "at least one"},
		{"a function", container("Image: {Ref: Image}"), "definition.ContainerDefinitions[0].Image", "worked out by CloudFormation"},
		{"a dynamic reference", container("DockerLabels: {a: '{{resolve:ssm:a}}'}"), "definition.ContainerDefinitions[0].DockerLabels.a", "worked out by CloudFormation"},
		{"a field in two cases", container("name: b"), "definition.ContainerDefinitions[0].name", "already set"},
		{"a new field of CloudFormation's", container("Coolant: air"), "definition.ContainerDefinitions[0].Coolant", "as the API does"},
		{"a template with none", head + "{Resources: {A: {Type: B}}}", "definition.Resources", "has no AWS::ECS::TaskDefinition"},
		{"a template with two", head + "{Resources: {A: " + task + ", B: " + task + "}}", "definition.Resources", "(A, B)"},
	})
}
