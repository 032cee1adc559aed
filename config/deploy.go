package config

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// KindDeploy is the kind of a [Deploy].
const KindDeploy = "Deploy"

// EscalationStep is one way to clear a task that does not stop.
type EscalationStep string

// The escalation steps.
const (
	StepStopTask        EscalationStep = "stopTask"
	StepKillContainers  EscalationStep = "killContainers"
	StepRestartAgent    EscalationStep = "restartAgent"
	StepReplaceInstance EscalationStep = "replaceInstance"
)

// EscalationSteps lists the escalation steps, the gentlest first.
func EscalationSteps() []EscalationStep {
	return []EscalationStep{StepStopTask, StepKillContainers, StepRestartAgent, StepReplaceInstance}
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
	// Images is Image for several containers, by their names.
	Images map[string]string `json:"images,omitempty"`
	// Definition is what `aws ecs register-task-definition` takes.
	Definition json.RawMessage `json:"definition,omitempty"`
	// Undo returns the service to the revision that served before.
	Undo *Undo `json:"undo,omitempty"`
	// Force starts a deployment even if the service runs that task definition already, which pulls its images again.
	Force bool  `json:"force,omitempty"`
	Stuck Stuck `json:"stuck,omitzero"`
	// Timeout is the deploy's deadline, apart from ECS's own bake times and lifecycle hooks. The default is 30m.
	Timeout Duration `json:"timeout,omitempty"`
	// Checks must pass once the new tasks are healthy. They never keep a deployment from starting.
	Checks []Check `json:"checks,omitempty"`
	// Bake is for how long they must pass. The default is 5m, unless they are all Jobs.
	Bake Duration `json:"bake,omitempty"`
	// FailAfter is for how long a check must fail before the deploy does. The default is 1m.
	FailAfter Duration `json:"failAfter,omitempty"`
	// Rollback returns a deploy that fails, misses its deadline or is aborted to the revision that was serving.
	Rollback bool `json:"rollback,omitempty"`
	// Watch keeps the operation running.
	Watch bool `json:"watch,omitempty"`
}

// Undo names a deploy to take back. Interlock reads from ECS whatever it leaves out.
type Undo struct {
	// From is the task definition to leave. A service that has moved on to a third one is left alone.
	From string `json:"from,omitempty"`
	// To is the task definition to return to.
	To string `json:"to,omitempty"`
}

// Stuck says what may be done about tasks that do not stop.
type Stuck struct {
	// Allow is only stopTask by default. For an operation that watches, the default is the service's tag.
	Allow []EscalationStep `json:"allow,omitempty"`
	// Margin is how long past its time a task is stuck, and how long each escalation step is given. The default is 2m.
	Margin Duration `json:"margin,omitempty"`
	// AgentTimeout is how long an agent may be disconnected before its host counts as lost. The default is 5m.
	AgentTimeout Duration `json:"agentTimeout,omitempty"`
}

// Kind returns [KindDeploy].
func (*Deploy) Kind() string { return KindDeploy }

// ID returns deploy/REGION/CLUSTER/SERVICE.
func (d *Deploy) ID() string {
	return strings.Join([]string{"deploy", d.Region, d.Cluster, d.Service}, "/")
}

// LongRunning reports whether it watches.
func (d *Deploy) LongRunning() bool { return d.Watch }

// Rolls reports whether it asks for a task definition.
func (d Deploy) Rolls() bool {
	return d.TaskDefinition != "" || len(d.NewImages()) > 0 || d.Definition != nil || d.Undo != nil
}

// NewImages returns the images that it sets in either way, by container.
func (d Deploy) NewImages() map[string]string {
	if d.Image != "" {
		return map[string]string{d.Container: d.Image}
	}
	return d.Images
}

// WithDefaults returns d with its times at their defaults, where they are unset.
func (d Deploy) WithDefaults() Deploy {
	d.Timeout = cmp.Or(d.Timeout, Duration(30*time.Minute))
	d.Stuck.Margin, d.Stuck.AgentTimeout = cmp.Or(d.Stuck.Margin, Duration(2*time.Minute)), cmp.Or(d.Stuck.AgentTimeout, Duration(5*time.Minute))
	if len(d.Checks) > 0 {
		d.FailAfter = cmp.Or(d.FailAfter, Duration(time.Minute))
	}
	// A Job's result does not change with time.
	if slices.ContainsFunc(d.Checks, func(check Check) bool { return check.Job == nil }) {
		d.Bake = cmp.Or(d.Bake, Duration(5*time.Minute))
	}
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
	doc.decode(d, "definition", "taskDefinitionFile", "checks")
	d.Region = doc.region()
	for _, key := range []string{"cluster", "service"} {
		if name := doc.Get(key); name.Require() && !clusterPattern.MatchString(name.Text()) {
			name.Faultf("%.80q must be a bare name, of letters, digits, dashes and underscores", name.Text())
		}
	}
	var steps []string
	for _, step := range EscalationSteps() {
		steps = append(steps, string(step))
	}
	allow := doc.Get("stuck", "allow")
	for _, item := range allow.Items() {
		item.OneOf(steps...)
	}
	if allow.Present() && len(d.Stuck.Allow) == 0 {
		allow.Faultf("must list at least stopTask, which only asks again for what ECS has asked already")
	}
	d.readRevision(doc)
	if d.Rollback && !d.Rolls() {
		doc.Get("rollback").Faultf("applies only with a new task definition")
	}
	if d.Force && !d.Rolls() {
		doc.Get("force").Faultf("applies only with a task definition or an image")
	}
	d.Checks = readChecks(doc.Get("checks"))
	if len(d.Checks) > 0 && !d.Rolls() {
		doc.Get("checks").Faultf("applies only with a new task definition")
	}
	if len(d.Checks) == 0 {
		forbid(doc.Value, "applies only with checks", "bake", "failAfter")
	}
	if d.Undo != nil {
		d.checkUndo(doc)
	}
}

func (d *Deploy) checkUndo(doc *specDocument) {
	for _, key := range []string{"from", "to"} {
		field := doc.Get("undo", key)
		// An empty variable must not leave the choice of a revision to Interlock.
		if !field.Written() || !field.Require() {
			continue
		}
		// A family alone means its latest revision, which may be the bad one.
		if name := field.Text(); !taskDefinitionPattern.MatchString(name) || !strings.Contains(path.Base(name), ":") {
			field.Faultf("%.80q is not family:revision, or an ARN with a revision", name)
		}
	}
	if d.Undo.To != "" && path.Base(d.Undo.From) == path.Base(d.Undo.To) {
		doc.Get("undo", "to").Faultf("is the same as from")
	}
	if d.Rollback {
		doc.Get("rollback").Faultf("does not apply with undo, since it would deploy the bad revision again")
	}
	if d.Force {
		doc.Get("force").Faultf("does not apply with undo")
	}
}

func checkImages(images decode.Value) {
	containers := images.Keys()
	if images.IsMap() && len(containers) == 0 {
		images.Faultf("must name at least one container")
	}
	for _, container := range containers {
		images.Get(container).Require()
	}
}

// readRevision reads whichever way of naming a task definition is there.
func (d *Deploy) readRevision(doc *specDocument) {
	ways := []string{"taskDefinition", "image", "images", "definition", "taskDefinitionFile", "undo"}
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
	if images := doc.Get("images"); images.Present() {
		checkImages(images)
		forbid(doc.Value, "cannot be used together with images", "container")
	} else if d.Image != "" || d.Container != "" {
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

func (d *Deploy) within(l Limits) error {
	return cmp.Or(l.Region(d.Region), l.Cluster(d.Cluster), l.checks(d.Checks))
}
