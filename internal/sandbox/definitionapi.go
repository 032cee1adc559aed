package sandbox

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// definitionJSON is as much of a task definition as the scheduler reads.
type definitionJSON struct {
	Family     string          `json:"family"`
	CPU        string          `json:"cpu,omitempty"`
	Memory     string          `json:"memory,omitempty"`
	Containers []containerJSON `json:"containerDefinitions"`
	Tags       []ecsTag        `json:"tags,omitempty"`
}

type containerJSON struct {
	Name        string           `json:"name"`
	Image       string           `json:"image"`
	Essential   bool             `json:"essential"`
	CPU         int              `json:"cpu,omitempty"`
	Memory      int              `json:"memory,omitempty"`
	Reservation int              `json:"memoryReservation,omitempty"`
	StopTimeout int              `json:"stopTimeout,omitempty"`
	HealthCheck *healthCheckJSON `json:"healthCheck,omitempty"`
	Credentials *credentialsJSON `json:"repositoryCredentials,omitempty"`
}

type credentialsJSON struct {
	Parameter string `json:"credentialsParameter"`
}

type healthCheckJSON struct {
	Command []string `json:"command"`
}

// containerName is that of the one container in a definition that a scenario adds.
const containerName = "app"

// fields spells a definition as a request to register it would.
func (d TaskDefinition) fields() (fields map[string]json.RawMessage) {
	container := containerJSON{Name: containerName, Image: d.Image, Essential: true, StopTimeout: int(d.StopTimeout.Seconds())}
	if d.HealthCheck {
		container.HealthCheck = &healthCheckJSON{[]string{"CMD", "true"}}
	}
	// Neither step can fail for a struct of strings and numbers.
	text, _ := json.Marshal(definitionJSON{Family: d.Family, CPU: quantity(d.CPU), Memory: quantity(d.Memory), Containers: []containerJSON{container}})
	_ = json.Unmarshal(text, &fields)
	return fields
}

// quantity is a task's CPU or memory, which ECS gives as text, and leaves out if there is none.
func quantity(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func (in definitionJSON) summary() TaskDefinition {
	d := TaskDefinition{Family: in.Family, Image: in.Containers[0].Image, Tags: tagsOf(in.Tags)}
	for _, container := range in.Containers {
		d.CPU += container.CPU
		d.Memory += cmp.Or(container.Reservation, container.Memory)
		d.StopTimeout = max(d.StopTimeout, time.Duration(container.StopTimeout)*time.Second)
		d.HealthCheck = d.HealthCheck || container.HealthCheck != nil
	}
	// The task's own size, if it has one, counts instead of its containers'.
	if cpu, err := strconv.Atoi(in.CPU); err == nil {
		d.CPU = cpu
	}
	if memory, err := strconv.Atoi(in.Memory); err == nil {
		d.Memory = memory
	}
	return d
}

type definitionReply struct {
	Definition map[string]any `json:"taskDefinition"`
	Tags       []ecsTag       `json:"tags,omitempty"`
}

func (d definition) reply(withTags bool) definitionReply {
	reply := definitionReply{Definition: map[string]any{
		"taskDefinitionArn": d.ARN, "revision": d.Revision, "status": "ACTIVE", "registeredAt": epoch(d.registered), "registeredBy": caller,
	}}
	for name, value := range d.fields {
		reply.Definition[name] = value
	}
	if withTags {
		reply.Tags = d.Tags.ecs()
	}
	return reply
}

func (c *Cloud) registerDefinition(call request, in definitionJSON) (any, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(call.json, &fields); err != nil {
		return nil, err
	}
	switch {
	case in.Family == "" || len(in.Containers) == 0:
		return nil, refuse("ClientException", "A task definition needs a family and at least one container.")
	case in.Tags != nil && len(in.Tags) == 0:
		return nil, refuse("ClientException", "Tags can not be empty.")
	case slices.ContainsFunc(in.Tags, func(tag ecsTag) bool { return strings.HasPrefix(tag.Key, "aws:") }):
		return nil, refuse("InvalidParameterException", "Tag keys cannot start with the reserved prefix aws:.")
	case slices.ContainsFunc(in.Containers, func(c containerJSON) bool { return c.Credentials != nil && c.Credentials.Parameter == "" }):
		return nil, refuse("ClientException", "The repository credentials parameter specified is invalid.")
	}
	delete(fields, "tags")
	for _, name := range c.ecs.unknownFields {
		delete(fields, name)
	}
	return c.register(in.summary(), fields).reply(true), nil
}

type describeDefinitionInput struct {
	TaskDefinition string
	Include        []string
}

func (c *Cloud) describeDefinition(_ request, in describeDefinitionInput) (any, error) {
	d, found := c.findDefinition(c.readTime(), in.TaskDefinition)
	if !found {
		return nil, refuse("ClientException", "Unable to describe task definition.")
	}
	return d.reply(slices.Contains(in.Include, "TAGS")), nil
}

type ecsTag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (t Tags) ecs() (list []ecsTag) {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		list = append(list, ecsTag{key, t[key]})
	}
	return list
}

func tagsOf(list []ecsTag) Tags {
	tags := Tags{}
	for _, tag := range list {
		tags[tag.Key] = tag.Value
	}
	return tags
}
