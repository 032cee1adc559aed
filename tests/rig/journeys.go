package rig

import (
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Journeys are the lives of each kind, which between them make every call that
// an operation can. Each step must end well: one fault is no reason to halt.
var Journeys = map[string]func(*Rig){
	"SpotFleet": func(r *Rig) {
		r.Terms.Adopted = []string{r.Cloud.AddSpotFleet(ThirdImage, 0, OwnTags(""))}
		r.Cloud.Age(r.Terms.Adopted[0]) // No look can find a fleet that no read shows yet.
		r.lifeOfAFleet(r.Spot(OldImage, 2).With("adopt", "true"), r.Spot(NewImage, 1), 3)
	},
	"EC2Fleet": func(r *Rig) {
		r.Cloud.SetParameter("/farm/image", OldImage)
		r.Cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: "resolve:ssm:/farm/image"})
		r.lifeOfAFleet(r.EC2Of("worker", "$Latest", 2), r.EC2(NewImage, 1), 2)
	},
	"Farm": lifeOfAFarm,
	"Drain": func(r *Rig) {
		id := r.Listening().servingInstance()
		r.Apply(0, r.Drain(id, "keep"))
		r.Control(ExitFailed, "abort")
		assert.Equal(r, "ACTIVE", r.Cloud.Host(id).Status)
		assert.Equal(r, "healthy", r.Cloud.Targets(id)[0].State)
		r.Apply(0, r.Drain(id, "terminate"))
		assert.Empty(r, r.Cloud.Instances(""))
	},
	"Hook": func(r *Rig) {
		id := r.Listening().servingInstance()
		r.Cloud.Enqueue(r.ScaleIn(id)...)
		r.AwaitHook()
		r.AwaitDrain(id, core.Succeeded, core.Drained)
		r.AwaitEmptyQueue()
		assert.False(r, r.HasRow(), "it never halted")
	},
	"Migration":      LifeOfAMigration,
	"TaskMigration":  lifeOfATaskMigration,
	"Deploy":         LifeOfADeploy,
	"Release":        lifeOfARelease,
	"Roll":           lifeOfARoll,
	"RollByCapacity": lifeOfAnOldGroup,
	"Reboot":         lifeOfAReboot,
	"Ready": func(r *Rig) {
		r.Cloud.SetGateway("nat-1", "available")
		r.Cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
		r.Apply(0, r.Subnets(sandbox.PrivateSubnet, ""))
		r.Cloud.SetGateway("tgw-1", "available")
		r.Cloud.SetRoute(sandbox.PrivateSubnet, "tgw-1")
		// A stale read may still show the NAT gateway, which works too.
		r.Eventually("the new route", func() bool {
			return strings.Contains(r.Apply(0, r.Subnets(sandbox.PrivateSubnet, "")).Message, "tgw-1")
		})
		r.Cloud.AddEndpoints(r.Region, "ssm", "ssmmessages", "ec2messages")
		r.Apply(0, r.Subnets(sandbox.PrivateSubnet, "{egress: endpoints}"))
	},
	"Weights": func(r *Rig) {
		r.Serving(r.SpotOf("TargetCapacityUnitType: vcpu, LaunchSpecifications: [{ImageId: ami-old, InstanceType: c5.xlarge}]", 8))
		r.Control(0, "scale", "4")
		r.Only(OldImage, 1)
		r.destroyAll()
	},
}

// servingInstance is in an Auto Scaling group, an ECS cluster and a target group.
func (r *Rig) servingInstance() string {
	r.Cloud.AddGroup(Group, sandbox.Hook{Name: "drain"})
	id := r.Managed(sandbox.Instance{Group: Group})
	task := r.Host(id, sandbox.Task{Service: "web", Protected: true})[0]
	go r.unprotectOnceAsked(task)
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 100*time.Millisecond), id, 80)
	return id
}

// unprotectOnceAsked keeps a task running until the worker has asked why. Otherwise only
// a stale read would lead to that call, which one run of a journey would make and another not.
func (r *Rig) unprotectOnceAsked(task string) {
	for ticks := time.Tick(20 * time.Millisecond); r.Cloud.Record().Count("GetTaskProtection") == 0; {
		select {
		case <-ticks:
		case <-r.Context().Done():
			return
		}
	}
	r.Cloud.EditTask(task, func(task *sandbox.Task) { task.Protected = false })
}

func (r *Rig) lifeOfAFleet(first, second Spec, fleets int) {
	r.Apply(0, first)
	r.Only(OldImage, 2)
	r.Control(0, "scale", "1")
	r.Only(OldImage, 1)
	r.Apply(0, second)
	r.Only(NewImage, 1)
	r.destroyAll()
	assert.Len(r, r.Cloud.Fleets(), fleets, "fleets ever launched")
}

func (r *Rig) destroyAll() {
	r.checkGuarantees() // while nothing may be destroyed
	r.Terms.Destroyed = true
	r.Control(0, "destroy", "--yes")
	assert.Empty(r, r.Cloud.LiveFleets())
	assert.Empty(r, r.Cloud.Instances(""))
}

// lifeOfAFarm has a fleet follow a queue, outlive a warning, and roll to a request that follows a metric.
func lifeOfAFarm(r *Rig) {
	r.Terms.MinReady = 1
	r.Listening().Serving(r.TwoPools(APIs[1], 0).Demand("queue: " + r.Cloud.SetBacklog("jobs", 1, 0)))
	r.AwaitSize(1, 1)
	doomed := r.IDs("")[0]
	r.Warn(2*time.Minute, doomed)
	r.AwaitSize(1, 2)
	r.AwaitEmptyQueue()
	r.AwaitKept(true)
	// Otherwise it would be chance whether EC2 launches a second successor, and so how many calls follow.
	r.Eventually("the target to be lowered again", func() bool { return r.Cloud.LiveFleets()[0].Target.Total() == 1 && r.Cloud.Stragglers() == 0 })
	r.Cloud.Interrupt(doomed)

	r.Cloud.PutMetric("CI", "Jobs", nil, 2, time.Now())
	r.Submit(r.EC2(NewImage, 0).Demand("metric: {namespace: CI, name: Jobs}").With("replace", "{maxSurge: 1}"))
	r.AwaitSize(2, 2)
	r.Only(NewImage, 2)
	assert.NotContains(r, r.History(), "✗")
}
