package sandbox

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"
)

// TaskDefinition is one revision of an ECS task definition.
type TaskDefinition struct {
	ARN, Family string
	Revision    int
	// Image is that of its first container.
	Image       string
	CPU, Memory int
	// StopTimeout is the longest that its containers state, in whole seconds, or 0 if none does.
	StopTimeout time.Duration
	HealthCheck bool
	Tags        Tags
}

// definition is a revision with every field that it was registered with, most of which the sandbox does not read.
type definition struct {
	TaskDefinition
	fields     map[string]json.RawMessage
	registered time.Time
}

// ContainerImage says how the tasks of an image behave. Any other image works.
type ContainerImage struct {
	// Unpullable tasks stop before they run. Unhealthy ones run, and fail their health checks.
	Unpullable, Unhealthy bool
	// Tasks that Crash exit as soon as they have started. Those that Hang stay PENDING.
	Crash, Hang bool
}

// AddTaskDefinition registers a family's next revision, with one container named "app".
func (c *Cloud) AddTaskDefinition(d TaskDefinition) (arn string) {
	defer c.lock()()
	d.StopTimeout, d.Tags = d.StopTimeout.Truncate(time.Second), maps.Clone(d.Tags)
	arn = c.register(d, d.fields()).ARN
	c.ecs.definitions.backdate(arn)
	return arn
}

// TaskDefinitions returns every revision, oldest first.
func (c *Cloud) TaskDefinitions() (all []TaskDefinition) {
	defer c.lock()()
	for _, d := range c.ecs.definitions.list(c.now, every) {
		all = append(all, d.TaskDefinition)
	}
	return all
}

// TaskDefinitionJSON returns the fields that a revision was registered with, less its tags.
func (c *Cloud) TaskDefinitionJSON(name string) string {
	defer c.lock()()
	text, _ := json.Marshal(must(c.findDefinition(c.now, name)).fields) // They were read from JSON.
	return string(text)
}

// IgnoreDefinitionField has ECS not know a top-level field of a task definition, which it then drops without a word.
func (c *Cloud) IgnoreDefinitionField(name string) {
	defer c.lock()()
	c.ecs.unknownFields = append(c.ecs.unknownFields, name)
}

// SetContainerImage says how the tasks of an image behave, if they start from now on.
func (c *Cloud) SetContainerImage(name string, image ContainerImage) {
	defer c.lock()()
	c.ecs.images[name] = image
}

func definitionARN(revision string) string {
	return arnOf("ecs", Region, "task-definition/"+revision)
}

func (c *Cloud) register(d TaskDefinition, fields map[string]json.RawMessage) definition {
	d.Revision = len(c.ecs.revisions[d.Family]) + 1
	d.ARN = definitionARN(d.Family + ":" + strconv.Itoa(d.Revision))
	registered := definition{d, fields, c.now}
	c.ecs.definitions.put(c.now, d.ARN, registered)
	c.ecs.revisions.add(d.Family, d.ARN)
	c.note(Change{TaskDefinition: &d})
	return registered
}

// findDefinition takes an ARN, family:revision, or a family, which means its latest revision.
func (c *Cloud) findDefinition(at time.Time, name string) (definition, bool) {
	if revisions := c.ecs.definitions.among(at, c.ecs.revisions[name], every); len(revisions) > 0 {
		return revisions[len(revisions)-1], true
	}
	if !strings.HasPrefix(name, "arn:") {
		name = definitionARN(name)
	}
	return c.ecs.definitions.get(at, name)
}
