package deploy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// ComparisonRequest asks how two task definitions differ. It has their ARNs.
type ComparisonRequest struct {
	Region string `json:"region"`
	From   string `json:"from"`
	To     string `json:"to"`
}

var definitions = core.Comparison{
	Names: []string{"name", "key"},
	// People put passwords and tokens in all of these. A container's secrets are only references.
	Secret:  []string{"environment", "command", "entryPoint", "options", "dockerLabels", "driverOpts", "labels"},
	Ignored: config.TaskDefinitionOutputs(),
	// ECS fills these in when it registers a task definition.
	Defaults: map[string][]string{
		"cpu": {"0"}, "essential": {"true"}, "protocol": {`"tcp"`}, "hostPort": {"0"}, "enableFaultInjection": {"false"},
		"interval": {"30"}, "timeout": {"5"}, "retries": {"3"},
	},
}

// CompareDefinitions returns the differences between two task definitions, each of them a description or a request.
func CompareDefinitions(from, to json.RawMessage) ([]core.Difference, error) {
	differences, err := definitions.Compare(from, to)
	if err != nil {
		return nil, err
	}
	var target struct {
		NetworkMode string `json:"networkMode"`
	}
	if err := json.Unmarshal(to, &target); err != nil {
		return nil, fmt.Errorf("read the task definition: %w", err)
	}
	// In these modes the host's port is always the container's, and ECS fills it in.
	samePorts := target.NetworkMode == "awsvpc" || target.NetworkMode == "host"
	return slices.DeleteFunc(differences, func(d core.Difference) bool { return samePorts && strings.HasSuffix(d.Path, "].hostPort") }), nil
}
