package tests

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	r.checkGuarantees()

	r.terms.Destroyed = true
	r.control(0, "destroy", "--yes")
	assert.Empty(r, r.cloud.LiveFleets())
	assert.Empty(r, r.cloud.Instances(""))
	assert.Len(r, r.cloud.Fleets(), fleets, "fleets ever launched")
}

// lifeOfAFarm has a fleet follow a queue, outlive a warning, and roll to a request that follows a metric.
func lifeOfAFarm(r *rig) {
	r.terms.MinReady = 1
	r.listening().serving(r.twoPools(apis[1], 0).demand("queue: " + r.cloud.SetBacklog("jobs", 1, 0)))
	r.awaitSize(1, 1)
	doomed := r.ids("")[0]
	r.warn(2*time.Minute, doomed)
	r.awaitSize(1, 2)
	r.eventually("its commands", func() bool { return len(r.cloud.Commands()) > 0 })
	// Otherwise it would be chance whether EC2 launches a second successor, and so how many calls follow.
	r.eventually("the target to be lowered again", func() bool { return r.cloud.LiveFleets()[0].Target.Total() == 1 && r.cloud.Stragglers() == 0 })
	r.cloud.Interrupt(doomed)

	r.cloud.PutMetric("CI", "Jobs", nil, 2, time.Now())
	r.submit(r.ec2(newImage, 0).demand("metric: {namespace: CI, name: Jobs}").with("replace", "{maxSurge: 1}"))
	r.awaitSize(2, 2)
	r.only(newImage, 2)
	assert.NotContains(r, r.history(), "✗")
}

var wholeSweep = flag.Bool("whole-sweep", false, "sweep with every fault, and not only with those that mislead")

// lateness is how stale a read is, and how late a write, at most. The guarantees ask that it be within the consistency window.
const lateness = window * 3 / 4

// misleads reports whether a fault makes the world look other than it is: a write that took
// effect and seems not to have, a failure inside a 200, or a read that comes back empty or stale.
func misleads(mode sandbox.Mode, read bool) bool {
	if read {
		return mode == sandbox.Empty || mode == sandbox.Stale
	}
	return mode == sandbox.FailAfter || mode == sandbox.Late || mode == sandbox.FailInside
}

// finish lets every late write land, and has the record checked for what is left undone too.
func (r *rig) finish() {
	r.Helper()
	r.eventually("the late writes", func() bool { return r.cloud.Stragglers() == 0 })
	r.terms.Finished = true
}

// TestSweep plays each journey once for each way that each of its calls can go wrong.
func TestSweep(t *testing.T) {
	t.Parallel()
	for name, journey := range journeys {
		t.Run(name, func(t *testing.T) {
			clean := newRig(t)
			journey(clean)
			clean.stopWorker()
			faults := faultsFor(clean.cloud.Record())
			require.NotEmpty(t, faults)
			for _, fault := range faults {
				if !*wholeSweep && !misleads(fault.Mode, sandbox.IsRead(fault.Action)) {
					continue
				}
				t.Run(fmt.Sprintf("%s/%d/%s", fault.Action, fault.Skip, fault.Mode), func(t *testing.T) {
					r := newRig(t)
					injected := r.cloud.Inject(fault)
					journey(r)
					r.finish()
					// How a farm gets to its size depends on which look first sees the demand.
					if name == "Farm" && fault.Skip > 0 && r.cloud.Record().Count(fault.Action) <= fault.Skip {
						t.Skip("this run made fewer such calls")
					}
					// Whether a fleet's history is read at all depends on how soon it fills.
					if !strings.HasSuffix(fault.Action, "History") {
						assert.Positive(t, injected.Hits())
					}
				})
			}
		})
	}
}

// faultsFor fails each write by itself. How often a read is made varies, so one
// run fails the first of them after every write.
func faultsFor(record sandbox.Record) (faults []sandbox.Fault) {
	done := map[string]int{}
	for _, call := range record.Calls {
		if call.Error == "" {
			done[call.Action]++
		}
	}
	for _, action := range slices.Sorted(maps.Keys(done)) {
		if sandbox.IsRead(action) {
			// The workflow hears of an error only if the read's second try fails too.
			for mode, hits := range map[sandbox.Mode]int{sandbox.FailBefore: 2, sandbox.FailAfter: 2, sandbox.Throttled: 2, sandbox.Empty: 1, sandbox.Stale: 2} {
				faults = append(faults, sandbox.Fault{Action: action, Mode: mode, AfterEachWrite: hits, Delay: lateness})
			}
			continue
		}
		for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter, sandbox.Throttled, sandbox.Late, sandbox.Empty} {
			// These say that they have worked with an empty reply.
			if mode == sandbox.Empty && (action == "RegisterTargets" || action == "CompleteLifecycleAction") {
				continue
			}
			for n := range done[action] {
				faults = append(faults, sandbox.Fault{Action: action, Mode: mode, Skip: n, Times: 1, Delay: lateness})
			}
		}
		if action == "UpdateContainerInstancesState" || slices.ContainsFunc(apis, func(api api) bool { return action == api.cancel || action == api.modify }) {
			faults = append(faults, sandbox.Fault{Action: action, Mode: sandbox.FailInside, Times: 1})
		}
	}
	return faults
}

// TestRandomFaults has about one call in six go wrong, in any way. The seed comes from the test's name.
func TestRandomFaults(t *testing.T) {
	t.Parallel()
	for name, journey := range journeys {
		for seed := range 2 {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				r := newRig(t)
				for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter, sandbox.Throttled, sandbox.FailInside} {
					r.cloud.Inject(sandbox.Fault{Mode: mode, Rate: 0.04})
				}
				journey(r)
			})
		}
	}
}
