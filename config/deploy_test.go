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
		{"no images", deploy + "images: {}", "images", "at least one container"},
		{"an empty image", deploy + "images: {app: web, proxy: }", "images.proxy", "is required"},
		{"images for one container", deploy + "images: {app: web}\ncontainer: app", "container", "together with images"},
		{"an undo with no value", deploy + "undo:", "undo", "is required"},
		{"an undo that deploys", deploy + "taskDefinition: web\nundo: {}", "undo", "together with taskDefinition"},
		{"an undo to a family", deploy + "undo: {to: web}", "undo.to", "family:revision"},
		{"an undo to an empty variable", deploy + "undo: {to: ''}", "undo.to", "is required"},
		{"an undo that goes nowhere", deploy + "undo: {from: 'web:1', to: 'web:1'}", "undo.to", "same as from"},
		{"an undo that rolls back", deploy + "undo: {}\nrollback: true", "rollback", "the bad revision again"},
		{"checks of nothing", deploy + "checks: [{name: a, alarm: a}]", "checks", "only with a new task definition"},
		{"a bake with no checks", deploy + "taskDefinition: web\nbake: 1m", "bake", "only with checks"},
		{"a misspelt field of AWS's", deploy + "definition: {family: web, containerDefinitions: [{name: a, imag: b}]}", "definition.containerDefinitions[0].imag", "did you mean image?"},
	})
}
