package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
)

// trouble carries out the commands of `interlock sandbox`. They come through Temporal, which is all that a command knows the way to.
type trouble struct {
	cloud  *sandbox.Cloud
	dryRun bool
	// notified has the ids of the instances that have had a notice.
	notified sync.Map
}

func (t *trouble) serve(connection client.Client) (stop func(), err error) {
	w := worker.New(connection, starter.SandboxQueue, worker.Options{LocalActivityWorkerOnly: true})
	w.RegisterWorkflowWithOptions(func(ctx workflow.Context, event starter.SandboxEvent) (told string, err error) {
		options := workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}}
		err = workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, options), t.cause, event).Get(ctx, &told)
		return told, err
	}, workflow.RegisterOptions{Name: starter.SandboxWorkflow})
	return w.Stop, w.Start()
}

// cause says what has happened, and what to try next.
func (t *trouble) cause(_ context.Context, event starter.SandboxEvent) (string, error) {
	const roll = " To roll the group: `interlock apply examples/roll.yaml --wait`."
	switch event.Name {
	case "spot-warning":
		return t.notify(event.InstanceID, t.warn)
	case "maintenance":
		return t.notify(event.InstanceID, t.retire)
	case "stuck-tasks":
		for _, task := range t.cloud.ServiceTasks(exampleCluster, exampleService) {
			t.cloud.SetECSAgent(task.InstanceID, sandbox.AgentMissesSignals)
		}
		return "The hosts' agents now miss their orders to stop a task. To see a deploy clear that: `interlock apply examples/deploy.yaml --wait`.", nil
	case "bad-image":
		return "The group now launches " + t.newImage(sandbox.Image{NeverJoins: true}) + ", whose instances never join the cluster." + roll, nil
	case "good-image":
		return "The group now launches " + t.newImage(sandbox.Image{}) + ", which works." + roll, nil
	}
	return "", fmt.Errorf("the sandbox cannot cause %.40q", event.Name)
}

// notify sends a notice about an instance, or else about the oldest host that has had none.
func (t *trouble) notify(id string, send func(id string) string) (string, error) {
	if id == "" {
		hosts := t.cloud.Members(exampleGroup)
		i := slices.IndexFunc(hosts, func(host sandbox.Instance) bool {
			_, notified := t.notified.Load(host.ID)
			return !notified
		})
		if i < 0 {
			return "", errors.New("every host of " + exampleGroup + " has had a notice, so name an instance")
		}
		id = hosts[i].ID
	}
	if !slices.ContainsFunc(t.cloud.Instances(""), func(instance sandbox.Instance) bool { return instance.ID == id }) {
		return "", fmt.Errorf("the sandbox has no running instance %.40q", id)
	}
	t.notified.Store(id, true)
	if t.dryRun {
		return send(id) + " To see what Interlock would do: `interlock audit`.", nil
	}
	return send(id) + " To follow it: `interlock wait " + drain.OperationID(sandbox.Region, id) + "`.", nil
}

func (t *trouble) warn(id string) string {
	t.cloud.Enqueue(sandbox.SpotWarning(sandbox.Region, id, time.Now()))
	time.AfterFunc(2*time.Minute, func() { t.cloud.Interrupt(id) })
	return "EC2 has warned that it takes " + id + " in two minutes."
}

func (t *trouble) retire(id string) string {
	const notice = 10 * time.Minute
	now := time.Now()
	arn := "arn:aws:health:" + sandbox.Region + "::event/EC2/AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED/" + rand.Text()
	t.cloud.Enqueue(sandbox.Maintenance(sandbox.Region, arn, "upcoming", now, now.Add(notice), time.Time{}, id))
	time.AfterFunc(notice, func() { t.cloud.Interrupt(id) })
	return "AWS Health has announced that " + id + " is retired in ten minutes."
}

func (t *trouble) newImage(behaviour sandbox.Image) string {
	id := "ami-" + strings.ToLower(rand.Text()[:8])
	t.cloud.SetImage(id, behaviour)
	t.cloud.AddTemplateVersion(exampleGroup, sandbox.TemplateData{Image: id})
	return id
}
