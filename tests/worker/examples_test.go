package worker

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// Each is given the resources that it names. Where the sandbox chooses an id or an address, that takes the place of the example's.
func TestTheExamplesRun(t *testing.T) {
	t.Parallel()
	for file, test := range map[string]struct {
		reason core.Reason
		set    func(*rig.Rig) (replacements []string)
	}{
		"ready.yaml": {core.EgressReady, func(*rig.Rig) []string { return nil }},
		"fleet.yaml": {core.FleetReady, func(*rig.Rig) []string { return nil }},
		"drain.yaml": {core.Drained, func(r *rig.Rig) []string {
			id := r.Listening().Managed(sandbox.Instance{})
			r.Host(id)
			return []string{"i-0a1b2c3d4e5f67890", id}
		}},
		"roll.yaml": {roll.Rolled, func(r *rig.Rig) []string {
			r.NodeGroup([]string{rig.ZoneA})
			r.Release(rig.NewImage)
			return []string{"eks-general", rig.Group}
		}},
		"deploy.yaml": {core.Deployed, func(r *rig.Rig) []string {
			r.WithService(2, sandbox.Service{Desired: 2})
			return []string{"cluster: prod", "cluster: " + rig.ServiceCluster}
		}},
		"migration.yaml": {core.Applied, func(r *rig.Rig) []string {
			db := r.WithDatabase(sandbox.Instance{Tags: sandbox.Tags{"role": "migrator"}})
			db.Program("pg_isready", "")
			db.Program("aws", "echo hunter2")
			db.Program("migrate", rig.Logged)
			return []string{"/opt/app", db.Dir}
		}},
		"migration-task.yaml": {core.Applied, func(r *rig.Rig) []string {
			r.WithTasks(sandbox.Service{Fargate: true})
			return []string{"cluster: prod", "cluster: " + rig.TaskCluster, "service: web", "service: " + rig.TaskService}
		}},
		"farm/ci.yaml": {core.FleetReady, func(r *rig.Rig) []string {
			r.Cloud.SetParameter("/images/ci", rig.OldImage)
			r.Cloud.PutMetric("CI", "UnfinishedJobs", map[string]string{"Pool": "linux"}, 1, time.Now())
			return nil
		}},
		"farm/transcode.yaml": {core.FleetReady, func(r *rig.Rig) []string {
			return []string{"https://sqs." + r.Region + ".amazonaws.com/111122223333/transcode", r.Cloud.SetBacklog("transcode", 4, 0)}
		}},
		"farm/render.yaml": {core.FleetReady, func(r *rig.Rig) []string {
			r.Cloud.AddTemplateVersion("render", sandbox.TemplateData{Image: rig.OldImage})
			return []string{"http://127.0.0.1:8090/demand", r.ServeDemand(2).URL}
		}},
	} {
		t.Run(file, func(t *testing.T) {
			r := rig.New(t)
			text := strings.ReplaceAll(rig.Shipped(t, "examples/"+file), "us-east-1", r.Region)
			assert.Equal(t, test.reason, r.ApplyText(0, strings.NewReplacer(test.set(r)...).Replace(text)).Reason)
		})
	}
}
