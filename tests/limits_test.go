package tests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestASpecBeyondTheLimitsIsRefusedBeforeAnyCall(t *testing.T) {
	r := newIdleRig(t)
	r.settings.Limits = config.Limits{
		Regions: config.AllowList{r.region}, Namespaces: config.AllowList{config.None}, Clusters: config.AllowList{"other"},
		Documents: config.AllowList{"RunMigration"}, DemandHosts: config.AllowList{"deadline.internal"}, NoInlineCommands: true,
	}
	r.startWorker()
	db, desk, quiet := r.withDatabase(sandbox.Instance{}), r.desk(1), r.spot(oldImage, 1).with("drain", "")
	for _, c := range []struct {
		limit string
		spec  spec
	}{
		{"regions", quiet.with("region", "eu-limited-1")},
		{"regions", quiet.with("capacity", "").with("demand", "{max: 1, queue: 'https://sqs.eu-limited-1.invalid/1/jobs'}")},
		{"namespaces", spec{"kind": "ScaleDown", "namespace": config.None, "statefulSet": r.region, "fromAnnotations": "true"}},
		{"clusters", serviceRig{rig: r}.deploy("web:2", "")},
		{"documents", db.document("1", "AWS-RunShellScript")},
		{"demandHosts", quiet.with("capacity", "").with("demand", "{max: 1, url: "+desk.url+"}")},
		{"inlineCommands", db.version("2", logged)},
		{"inlineCommands", db.document("3", "RunMigration").with("ready", "{probes: [id]}")},
		{"inlineCommands", r.spot(oldImage, 1)},
		{"inlineCommands", r.drain(db.instance, "keep").with("drain", "{commands: [id]}")},
	} {
		assert.Contains(t, r.expect(exitHalted, r.try(c.spec.String(), "plan", "-f", "-")).stdout, "limits."+c.limit)
		refused := r.apply(exitInvalid, c.spec)
		assert.Equal(t, model.NotAllowed, refused.Reason)
		assert.Contains(t, refused.Message, "limits."+c.limit)
	}
	assert.Empty(t, r.cloud.Record().Calls)
	assert.Zero(t, desk.reads)

	r.cloud.AddDocument("RunMigration")
	r.apply(0, db.document("4", "RunMigration"))
	r.serving(quiet)
	assert.Contains(t, r.expect(exitInvalid, r.try(r.spot(newImage, 1).String(), "apply", "-f", "-")).stderr, "limits.inlineCommands")
	assert.Len(t, r.cloud.Fleets(), 1)
}

// These get past the check of the spec, as a forged signal would, since they began under another worker.
func TestLimitsHoldBelowTheSpec(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limits config.Limits
		reason model.Reason
		// begin leaves an operation that has a write ahead of it, which goOn lets it come to.
		begin func(*rig) (goOn func())
	}{
		"regions":        {config.Limits{Regions: config.AllowList{config.None}}, model.NotAllowed, fleetToShrink},
		"drain commands": {config.Limits{NoInlineCommands: true}, model.NotAllowed, fleetToShrink},
		"documents": {config.Limits{Documents: config.AllowList{config.None}}, model.NotAllowed, func(r *rig) func() {
			r.cloud.AddDocument("RunMigration")
			return r.deniedAt("DescribeInstances", r.withDatabase(sandbox.Instance{}).document("1", "RunMigration").with("ready", "{cloudInit: false}"))
		}},
		"probes": {config.Limits{NoInlineCommands: true}, model.NotAllowed, func(r *rig) func() {
			return r.deniedAt("DescribeInstances", r.withDatabase(sandbox.Instance{}).document("1", "RunMigration").with("ready", "{probes: [id]}"))
		}},
		"clusters": {config.Limits{Clusters: config.AllowList{config.None}}, model.NotAllowed, func(r *rig) func() {
			return r.deniedAt("DescribeServices", r.withService(1, sandbox.Service{Desired: 1}).deploy("web:2", ""))
		}},
		"demandHosts": {config.Limits{DemandHosts: config.AllowList{config.None}}, model.DemandUnavailable, func(r *rig) func() {
			desk := r.desk(1)
			r.serving(r.spot(oldImage, 1).with("capacity", "").with("demand", "{max: 2, url: "+desk.url+"}"))
			return func() { desk.set(2) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			goOn := c.begin(r)
			r.stopWorker()
			r.settings.Limits = c.limits
			r.startWorker()
			before := r.cloud.Record()
			goOn()
			r.eventually("the limit to show", func() bool { return strings.Contains(r.status().Message, "limits.") })
			assert.Equal(t, c.reason, r.status().Reason)
			for _, action := range []string{"SendCommand", "TerminateInstances", "PutParameter", "UpdateService"} {
				assert.Equal(t, before.Count(action), r.cloud.Record().Count(action), action)
			}
		})
	}
}

func fleetToShrink(r *rig) (goOn func()) {
	r.serving(r.spot(oldImage, 2))
	return func() { r.run(0, "scale", r.id, "1") }
}

// deniedAt has an operation halt at a read.
func (r *rig) deniedAt(action string, s spec) (retry func()) {
	denial := r.cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.Denied})
	r.apply(exitHalted, s)
	denial.Remove()
	return func() { r.try("", "retry", r.id) } // It may be refused at once.
}
