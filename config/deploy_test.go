package config_test

import "testing"

func TestDeployFaults(t *testing.T) {
	const deploy = "kind: Deploy\ncluster: prod\nservice: web\n"
	testRefusals(t, []refusal{
		{"no service", "kind: Deploy\ncluster: prod", "service", "is required"},
		{"a cluster's ARN", "kind: Deploy\nservice: web\ncluster: 'arn:aws:ecs:us-east-1:1:cluster/prod'", "cluster", "bare name"},
		{"an empty variable", deploy + "taskDefinition: ''", "taskDefinition", "is required"},
		{"an unquoted empty variable", deploy + "taskDefinition:", "taskDefinition", "is required"},
		{"an image for a task definition", deploy + "taskDefinition: repo/web:latest", "taskDefinition", "family:revision"},
		{"an image for no container", deploy + "image: web", "container", "is required"},
		{"two ways", deploy + "taskDefinition: web\nimage: web\ncontainer: app", "image", "together with taskDefinition"},
		{"a misspelt rung", deploy + "stuck: {allow: [killContainer]}", "stuck.allow[0]", "did you mean killContainers?"},
		{"no rung", deploy + "stuck: {allow: []}", "stuck.allow", "at least stopTask"},
		{"a rollback of nothing", deploy + "rollback: true", "rollback", "only with a new task definition"},
		{"force with nothing to deploy", deploy + "force: true", "force", "only with a task definition or an image"},
		{"a watch that deploys", deploy + "watch: true\ntaskDefinition: web", "taskDefinition", "does not apply with watch"},
		{"a misspelt field of AWS's", deploy + "definition: {family: web, containerDefinitions: [{name: a, imag: b}]}", "definition.containerDefinitions[0].imag", "did you mean image?"},
	})
}
