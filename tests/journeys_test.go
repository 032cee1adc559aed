package tests

import (
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// journeys are the lives of each kind, which between them make every call that
// an operation can. Each step must end well: one fault is no reason to halt.
var journeys = map[string]func(*rig){
	"SpotFleet": func(r *rig) {
		r.terms.Adopted = []string{r.cloud.AddSpotFleet(thirdImage, 0, ownTags(""))}
		r.cloud.Age(r.terms.Adopted[0]) // No look can find a fleet that no read shows yet.
		r.lifeOfAFleet(r.spot(oldImage, 2).with("adopt", "true"), r.spot(newImage, 1), 3)
	},
	"EC2Fleet": func(r *rig) {
		r.cloud.SetParameter("/farm/image", oldImage)
		r.cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: "resolve:ssm:/farm/image"})
		r.lifeOfAFleet(r.ec2Of("worker", "$Latest", 2), r.ec2(newImage, 1), 2)
	},
	"Farm": lifeOfAFarm,
	"Drain": func(r *rig) {
		id := r.listening().servingInstance()
		r.apply(0, r.drain(id, "keep"))
		r.control(exitFailed, "abort")
		assert.Equal(r, "ACTIVE", r.cloud.Host(id).Status)
		assert.Equal(r, "healthy", r.cloud.Targets(id)[0].State)
		r.apply(0, r.drain(id, "terminate"))
		assert.Empty(r, r.cloud.Instances(""))
	},
	"Hook": func(r *rig) {
		id := r.listening().servingInstance()
		r.cloud.Enqueue(r.scaleIn(id)...)
		r.awaitHook()
		r.awaitDrain(id, model.Succeeded, model.Drained)
		r.awaitEmptyQueue()
		assert.False(r, r.hasRow(), "it never halted")
	},
	"Migration": lifeOfAMigration,
	"Deploy":    lifeOfADeploy,
	"Ready": func(r *rig) {
		r.cloud.SetGateway("nat-1", "available")
		r.cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
		r.apply(0, r.subnets(sandbox.PrivateSubnet, ""))
		r.cloud.SetGateway("tgw-1", "available")
		r.cloud.SetRoute(sandbox.PrivateSubnet, "tgw-1")
		// A stale read may still show the NAT gateway, which works too.
		r.eventually("the new route", func() bool {
			return strings.Contains(r.apply(0, r.subnets(sandbox.PrivateSubnet, "")).Message, "tgw-1")
		})
		r.cloud.AddEndpoints(r.region, "ssm", "ssmmessages", "ec2messages")
		r.apply(0, r.subnets(sandbox.PrivateSubnet, "{egress: endpoints}"))
	},
	"Weights": func(r *rig) {
		r.serving(r.spotOf("TargetCapacityUnitType: vcpu, LaunchSpecifications: [{ImageId: ami-old, InstanceType: c5.xlarge}]", 8))
		r.control(0, "scale", "4")
		r.only(oldImage, 1)
		r.destroyAll()
	},
}

// servingInstance is in an Auto Scaling group, an ECS cluster and a target group.
func (r *rig) servingInstance() string {
	r.cloud.AddGroup(group, sandbox.Hook{Name: "drain"})
	id := r.managed(sandbox.Instance{Group: group})
	task := r.host(id, sandbox.Task{Service: "web", Protected: true})[0]
	go r.unprotectOnceAsked(task)
	r.cloud.Register(r.cloud.AddTargetGroup("web", 100*time.Millisecond), id, 80)
	return id
}

// unprotectOnceAsked keeps a task running until the worker has asked why. Otherwise only
// a stale read would lead to that call, which one run of a journey would make and another not.
func (r *rig) unprotectOnceAsked(task string) {
	for ticks := time.Tick(20 * time.Millisecond); r.cloud.Record().Count("GetTaskProtection") == 0; {
		select {
		case <-ticks:
		case <-r.Context().Done():
			return
		}
	}
	r.cloud.EditTask(task, func(task *sandbox.Task) { task.Protected = false })
}

func (r *rig) lifeOfAFleet(first, second spec, fleets int) {
	r.apply(0, first)
	r.only(oldImage, 2)
	r.control(0, "scale", "1")
	r.only(oldImage, 1)
	r.apply(0, second)
	r.only(newImage, 1)
	r.destroyAll()
	assert.Len(r, r.cloud.Fleets(), fleets, "fleets ever launched")
}

func (r *rig) destroyAll() {
	r.checkGuarantees() // while nothing may be destroyed
	r.terms.Destroyed = true
	r.control(0, "destroy", "--yes")
	assert.Empty(r, r.cloud.LiveFleets())
	assert.Empty(r, r.cloud.Instances(""))
}

// lifeOfAFarm has a fleet follow a queue, outlive a warning, and roll to a request that follows a metric.
func lifeOfAFarm(r *rig) {
	r.terms.MinReady = 1
	r.listening().serving(r.twoPools(apis[1], 0).demand("queue: " + r.cloud.SetBacklog("jobs", 1, 0)))
	r.awaitSize(1, 1)
	doomed := r.ids("")[0]
	r.warn(2*time.Minute, doomed)
	r.awaitSize(1, 2)
	r.awaitEmptyQueue()
	r.awaitKept(true)
	// Otherwise it would be chance whether EC2 launches a second successor, and so how many calls follow.
	r.eventually("the target to be lowered again", func() bool { return r.cloud.LiveFleets()[0].Target.Total() == 1 && r.cloud.Stragglers() == 0 })
	r.cloud.Interrupt(doomed)

	r.cloud.PutMetric("CI", "Jobs", nil, 2, time.Now())
	r.submit(r.ec2(newImage, 0).demand("metric: {namespace: CI, name: Jobs}").with("replace", "{maxSurge: 1}"))
	r.awaitSize(2, 2)
	r.only(newImage, 2)
	assert.NotContains(r, r.history(), "✗")
}
