package tests

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Each is given the resources that it names. Where the sandbox chooses an id or an address, that takes the place of the example's.
func TestTheExamplesRun(t *testing.T) {
	t.Parallel()
	for file, test := range map[string]struct {
		reason model.Reason
		set    func(*rig) (replacements []string)
	}{
		"ready.yaml": {model.EgressReady, func(*rig) []string { return nil }},
		"fleet.yaml": {model.FleetReady, func(*rig) []string { return nil }},
		"drain.yaml": {model.Drained, func(r *rig) []string {
			id := r.listening().managed(sandbox.Instance{})
			r.host(id)
			return []string{"i-0a1b2c3d4e5f67890", id}
		}},
		"deploy.yaml": {model.Deployed, func(r *rig) []string {
			r.withService(2, sandbox.Service{Desired: 2})
			return []string{"cluster: prod", "cluster: " + serviceCluster}
		}},
		"migration.yaml": {model.Applied, func(r *rig) []string {
			db := r.withDatabase(sandbox.Instance{Tags: sandbox.Tags{"role": "migrator"}})
			db.program("pg_isready", "")
			db.program("migrate", logged)
			return []string{"/opt/app", db.dir}
		}},
		"farm/ci.yaml": {model.FleetReady, func(r *rig) []string {
			r.cloud.SetParameter("/images/ci", oldImage)
			r.cloud.PutMetric("CI", "UnfinishedJobs", map[string]string{"Pool": "linux"}, 1, time.Now())
			return nil
		}},
		"farm/transcode.yaml": {model.FleetReady, func(r *rig) []string {
			return []string{"https://sqs." + r.region + ".amazonaws.com/111122223333/transcode", r.cloud.SetBacklog("transcode", 4, 0)}
		}},
		"farm/render.yaml": {model.FleetReady, func(r *rig) []string {
			r.cloud.AddTemplateVersion("render", sandbox.TemplateData{Image: oldImage})
			return []string{"http://127.0.0.1:8090/demand", r.desk(2).url}
		}},
	} {
		t.Run(file, func(t *testing.T) {
			r := newRig(t)
			text := strings.ReplaceAll(shipped(t, "examples/"+file), "us-east-1", r.region)
			assert.Equal(t, test.reason, r.applyText(0, strings.NewReplacer(test.set(r)...).Replace(text)).Reason)
		})
	}
}
