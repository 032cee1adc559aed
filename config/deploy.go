package config

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// KindDeploy is the kind of a [Deploy].
const KindDeploy = "Deploy"

// Rung is one way to clear a task that does not stop.
type Rung string

// The rungs.
const (
	RungStopTask        Rung = "stopTask"
	RungKillContainers  Rung = "killContainers"
	RungRestartAgent    Rung = "restartAgent"
	RungReplaceInstance Rung = "replaceInstance"
)

// Ladder lists the rungs, the gentlest first.
func Ladder() []Rung {
	return []Rung{RungStopTask, RungKillContainers, RungRestartAgent, RungReplaceInstance}
}

// Deploy rolls an ECS service to a task definition, or with none looks after it as it is.
type Deploy struct {
	Region  string `json:"region"`
	Cluster string `json:"cluster"`
	Service string `json:"service"`
	// TaskDefinition is a family, family:revision or an ARN.
	TaskDefinition string `json:"taskDefinition,omitempty"`
	// Image is for Container, in a copy of the service's task definition.
	Container string `json:"container,omitempty"`
	Image     string `json:"image,omitempty"`
	// Definition is what `aws ecs register-task-definition` takes.
	Definition json.RawMessage `json:"definition,omitempty"`
	Stuck      Stuck           `json:"stuck,omitzero"`
	// Timeout is the deploy's deadline. The default is 30m.
	Timeout Duration `json:"timeout,omitempty"`
	// Rollback returns a deploy that fails, or misses its deadline, to the revision that was serving.
	Rollback bool `json:"rollback,omitempty"`
	// Watch keeps the operation standing.
	Watch bool `json:"watch,omitempty"`
}

// Stuck says what may be done about tasks that do not stop.
type Stuck struct {
	// Allow is only RungStopTask by default. For an operation that watches, the default is the service's tag.
	Allow []Rung `json:"allow,omitempty"`
	// Margin is how long past its time a task is stuck, and how long each rung is given. The default is 2m.
	Margin Duration `json:"margin,omitempty"`
	// AgentTimeout is how long an agent may be disconnected before its host is drained. The default is 5m.
	AgentTimeout Duration `json:"agentTimeout,omitempty"`
}

// Kind returns [KindDeploy].
func (*Deploy) Kind() string { return KindDeploy }

// ID returns deploy/REGION/CLUSTER/SERVICE.
func (d *Deploy) ID() string {
	return strings.Join([]string{"deploy", d.Region, d.Cluster, d.Service}, "/")
}

// Standing reports whether it watches.
func (d *Deploy) Standing() bool { return d.Watch }

// Rolls reports whether it asks for a task definition.
func (d Deploy) Rolls() bool { return d.TaskDefinition != "" || d.Image != "" || d.Definition != nil }

// WithDefaults returns d with its times at their defaults, where they are unset.
func (d Deploy) WithDefaults() Deploy {
	d.Timeout = cmp.Or(d.Timeout, Duration(30*time.Minute))
	d.Stuck.Margin, d.Stuck.AgentTimeout = cmp.Or(d.Stuck.Margin, Duration(2*time.Minute)), cmp.Or(d.Stuck.AgentTimeout, Duration(5*time.Minute))
	return d
}

// MarshalJSON encodes the spec with its kind.
func (d Deploy) MarshalJSON() ([]byte, error) {
	type fields Deploy
	return json.Marshal(struct {
		Kind string `json:"kind"`
		fields
	}{KindDeploy, fields(d)})
}

var taskDefinitionPattern = regexp.MustCompile(`^(arn:[a-z-]+:ecs:[a-z0-9-]+:\d+:task-definition/)?[\w-]{1,255}(:[1-9]\d*)?$`)

func (d *Deploy) read(doc *specDocument) {
	doc.decode(d, "definition", "taskDefinitionFile")
	d.Region = doc.region()
	for _, key := range []string{"cluster", "service"} {
		if name := doc.Get(key); name.Require() && !clusterPattern.MatchString(name.Text()) {
			name.Faultf("%.80q must be a bare name, of letters, digits, dashes and underscores", name.Text())
		}
	}
	var rungs []string
	for _, rung := range Ladder() {
		rungs = append(rungs, string(rung))
	}
	allow := doc.Get("stuck", "allow")
	for _, item := range allow.Items() {
		item.OneOf(rungs...)
	}
	if allow.Present() && len(d.Stuck.Allow) == 0 {
		allow.Faultf("must list at least stopTask, which only asks again for what ECS has asked already")
	}
	d.readRevision(doc)
	if d.Rollback && !d.Rolls() {
		doc.Get("rollback").Faultf("applies only with a new task definition")
	}
}

// readRevision reads whichever way of naming a task definition is there.
func (d *Deploy) readRevision(doc *specDocument) {
	ways := []string{"taskDefinition", "image", "definition", "taskDefinitionFile"}
	for i, way := range ways {
		if doc.Get(way).Written() {
			// An empty variable in a template must not turn a deploy into one that only looks.
			doc.Get(way).Require()
			forbid(doc.Value, "cannot be used together with "+way, ways[i+1:]...)
		}
	}
	if d.Watch {
		forbid(doc.Value, "does not apply with watch, which leaves the deploys to others", ways...)
	}
	if d.TaskDefinition != "" && !taskDefinitionPattern.MatchString(d.TaskDefinition) {
		doc.Get("taskDefinition").Faultf("%.80q is not a family, family:revision or an ARN", d.TaskDefinition)
	}
	if d.Image != "" || d.Container != "" {
		doc.Get("container").Require()
		doc.Get("image").Require()
	}
	definition := doc.Get("definition")
	if file := doc.Get("taskDefinitionFile"); file.Present() {
		var readable bool
		if definition, readable = doc.include(file); !readable {
			return
		}
	}
	if definition.Present() {
		d.Definition = readTaskDefinition(definition)
	}
}

// readTaskDefinition also takes what `aws ecs describe-task-definition` prints.
func readTaskDefinition(v decode.Value) json.RawMessage {
	if described := v.Get("taskDefinition"); described.Present() {
		v = described
	}
	var input ecs.RegisterTaskDefinitionInput
	canonical := v.WithLowerCamelCase().Decode(&input,
		"taskDefinitionArn", "revision", "status", "requiresAttributes", "compatibilities", "registeredAt", "registeredBy", "deregisteredAt")
	v.Get("family").Require()
	if len(input.ContainerDefinitions) == 0 {
		v.Get("containerDefinitions").Faultf("must list at least one container")
	}
	return canonical
}
