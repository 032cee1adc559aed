package worker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestASpecBeyondTheLimitsIsRefusedBeforeAnyCall(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.Limits = config.Limits{
		Regions: config.AllowList{r.Region}, Namespaces: config.AllowList{config.None}, Clusters: config.AllowList{"other"},
		Documents: config.AllowList{"RunMigration"}, DemandHosts: config.AllowList{"deadline.internal"}, NoInlineCommands: true,
	}
	r.StartWorker()
	db, desk, quiet := r.WithDatabase(sandbox.Instance{}), r.ServeDemand(1), r.Spot(rig.OldImage, 1).With("drain", "")
	for _, c := range []struct {
		limit string
		spec  rig.Spec
	}{
		{"regions", quiet.With("region", "eu-limited-1")},
		{"regions", quiet.With("capacity", "").With("demand", "{max: 1, queue: 'https://sqs.eu-limited-1.invalid/1/jobs'}")},
		{"namespaces", rig.Spec{"kind": "ScaleDown", "namespace": config.None, "statefulSet": r.Region, "fromAnnotations": "true"}},
		{"clusters", rig.ServiceRig{Rig: r}.Deploy("web:2", "")},
		{"documents", db.Document("1", "AWS-RunShellScript")},
		{"demandHosts", quiet.With("capacity", "").With("demand", "{max: 1, url: "+desk.URL+"}")},
		{"inlineCommands", db.Version("2", rig.Logged)},
		{"inlineCommands", db.Document("3", "RunMigration").With("ready", "{probes: [id]}")},
		{"inlineCommands", r.Spot(rig.OldImage, 1)},
		{"inlineCommands", r.Drain(db.Instance, "keep").With("drain", "{commands: [id]}")},
	} {
		assert.Contains(t, r.Expect(rig.ExitHalted, r.Try(c.spec.String(), "plan", "-f", "-")).Stdout, "limits."+c.limit)
		refused := r.Apply(rig.ExitInvalid, c.spec)
		assert.Equal(t, core.NotAllowed, refused.Reason)
		assert.Contains(t, refused.Message, "limits."+c.limit)
	}
	assert.Empty(t, r.Cloud.Record().Calls)
	assert.Zero(t, desk.Reads)

	r.Cloud.AddDocument("RunMigration")
	r.Apply(0, db.Document("4", "RunMigration"))
	r.Serving(quiet)
	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(r.Spot(rig.NewImage, 1).String(), "apply", "-f", "-")).Stderr, "limits.inlineCommands")
	assert.Len(t, r.Cloud.Fleets(), 1)
}

// These get past the check of the spec, as a forged signal would, since they began under another worker.
func TestLimitsHoldBelowTheSpec(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limits config.Limits
		reason core.Reason
		// begin leaves an operation that has a write ahead of it, which goOn lets it come to.
		begin func(*rig.Rig) (goOn func())
	}{
		"regions":        {config.Limits{Regions: config.AllowList{config.None}}, core.NotAllowed, fleetToShrink},
		"drain commands": {config.Limits{NoInlineCommands: true}, core.NotAllowed, fleetToShrink},
		"documents": {config.Limits{Documents: config.AllowList{config.None}}, core.NotAllowed, func(r *rig.Rig) func() {
			r.Cloud.AddDocument("RunMigration")
			return deniedAt(r, "DescribeInstances", r.WithDatabase(sandbox.Instance{}).Document("1", "RunMigration").With("ready", "{cloudInit: false}"))
		}},
		"probes": {config.Limits{NoInlineCommands: true}, core.NotAllowed, func(r *rig.Rig) func() {
			return deniedAt(r, "DescribeInstances", r.WithDatabase(sandbox.Instance{}).Document("1", "RunMigration").With("ready", "{probes: [id]}"))
		}},
		"clusters": {config.Limits{Clusters: config.AllowList{config.None}}, core.NotAllowed, func(r *rig.Rig) func() {
			return deniedAt(r, "DescribeServices", r.WithService(1, sandbox.Service{Desired: 1}).Deploy("web:2", ""))
		}},
		"demandHosts": {config.Limits{DemandHosts: config.AllowList{config.None}}, core.DemandUnavailable, func(r *rig.Rig) func() {
			desk := r.ServeDemand(1)
			r.Serving(r.Spot(rig.OldImage, 1).With("capacity", "").With("demand", "{max: 2, url: "+desk.URL+"}"))
			return func() { desk.Set(2) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			goOn := c.begin(r)
			r.StopWorker()
			r.Settings.Limits = c.limits
			r.StartWorker()
			before := r.Cloud.Record()
			goOn()
			r.Eventually("the limit to show", func() bool { return strings.Contains(r.Status().Message, "limits.") })
			assert.Equal(t, c.reason, r.Status().Reason)
			for _, action := range []string{"SendCommand", "TerminateInstances", "PutParameter", "UpdateService"} {
				assert.Equal(t, before.Count(action), r.Cloud.Record().Count(action), action)
			}
		})
	}
}

func fleetToShrink(r *rig.Rig) (goOn func()) {
	r.Serving(r.Spot(rig.OldImage, 2))
	return func() { r.Interlock(0, "scale", r.ID, "1") }
}

// deniedAt has an operation halt at a read.
func deniedAt(r *rig.Rig, action string, s rig.Spec) (retry func()) {
	denial := r.Cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.Denied})
	r.Apply(rig.ExitHalted, s)
	denial.Remove()
	return func() { r.Try("", "retry", r.ID) } // It may be refused at once.
}
