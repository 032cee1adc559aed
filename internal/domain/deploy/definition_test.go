package deploy

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestWhatECSFillsInIsNoDifferenceAndASecretIsNotShown(t *testing.T) {
	described := `{"revision": 4, "networkMode": "awsvpc", "volumes": [], "containerDefinitions": [{"name": "app", "cpu": 0, "essential": true,
		"portMappings": [{"containerPort": 80, "hostPort": 80, "protocol": "tcp"}], "healthCheck": {"interval": 30, "timeout": 5, "retries": 3}}]}`
	wanted := `{"networkMode": "awsvpc", "containerDefinitions": [{"name": "app", "portMappings": [{"containerPort": 80}],
		"command": ["--token", "a"], "environment": [{"name": "KEY", "value": "b"}], "logConfiguration": {"options": {"splunk-token": "c"}}}]}`
	const app = "+ containerDefinitions[app]."
	assert.Equal(t, app+"command: [hidden], "+app+"environment[KEY].value: [hidden], "+app+"logConfiguration.options.splunk-token: [hidden]",
		core.SomeDifferences(CompareDefinitions(json.RawMessage(described), json.RawMessage(wanted))))
}
