package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

const taskDefinitionResource = "AWS::ECS::TaskDefinition"

var (
	registerInput = reflect.TypeFor[ecs.RegisterTaskDefinitionInput]()

	registerRequest = decode.Request{
		Aliases:   map[string]string{"ProxyConfigurationProperties": "properties"},
		KeptEmpty: []string{"value", "host", "dockerVolumeConfiguration"},
	}
)

// TaskDefinitionOutputs lists the fields that ECS adds to a task definition, and does not take in a request.
func TaskDefinitionOutputs() []string {
	return []string{
		"taskDefinitionArn", "revision", "status", "requiresAttributes", "compatibilities",
		"registeredAt", "registeredBy", "deregisteredAt", "deleteRequestedAt",
	}
}

// NewerTaskDefinitionFields returns the paths of the fields that are set in a task definition, and that this release does not know.
func NewerTaskDefinitionFields(definition json.RawMessage) []string {
	return decode.NewerFields(definition, registerInput)
}

// readTaskDefinition takes a request to register one, what `aws ecs describe-task-definition` prints,
// the console's JSON, or a CloudFormation resource, its properties or its template.
func readTaskDefinition(file decode.Value) json.RawMessage {
	v, found := findTaskDefinition(file)
	if !found {
		return nil
	}
	fields := registerRequest.Read(v, registerInput, TaskDefinitionOutputs()...)
	if file.Get("taskDefinition").Present() {
		// A description has the tags beside the definition.
		file.Only("taskDefinition", "tags", "ResponseMetadata")
		beside := registerRequest.Read(file, registerInput, "taskDefinition", "ResponseMetadata")
		if beside["tags"] != nil {
			fields["tags"] = beside["tags"]
		}
	}
	if fields["family"] == nil {
		v.Get("family").Faultf("is required")
	}
	if fields["containerDefinitions"] == nil {
		v.Get("containerDefinitions").Faultf("must list at least one container")
	}
	canonical, err := json.Marshal(fields)
	if err != nil {
		v.Faultf("cannot be encoded: %v", err)
	}
	return canonical
}

func findTaskDefinition(file decode.Value) (definition decode.Value, found bool) {
	described, resources := file.Get("taskDefinition"), file.Get("Resources")
	switch {
	case described.Present():
		return described, true
	case file.Get("Properties").Present():
		file.Get("Type").OneOf(taskDefinitionResource)
		return file.Get("Properties"), true
	case !resources.Present():
		return file, true
	}
	names := slices.DeleteFunc(resources.Keys(), func(name string) bool {
		return resources.Get(name, "Type").Text() != taskDefinitionResource
	})
	switch len(names) {
	case 0:
		resources.Faultf("has no %s", taskDefinitionResource)
	case 1:
		return resources.Get(names[0], "Properties"), true
	default:
		resources.Faultf("has several task definitions (%.200s); put the one to deploy in a file of its own", strings.Join(names, ", "))
	}
	return file, false
}
