package fleet

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

const (
	// scarceType is the one that runs out, and scarceGroup has no other.
	scarceType, scarceGroup = "g5.xlarge", "sim"
	// farmBudget is how many of a fleet's instances drain at once.
	farmBudget = 8
)

// farmGroup is one queue of a farm, and the fleet that works on it.
type farmGroup struct {
	name     string
	min, max int
	// request makes the spec of one of the two APIs, with its ways to launch.
	request func(r *rig.Rig, image string, offers []string) rig.Spec
	offers  []string
	step    int
	replace string
}

func offer(instanceType, subnet string, weight int) string {
	return fmt.Sprintf("InstanceType: %s, SubnetId: %s, WeightedCapacity: %d", instanceType, subnet, weight)
}

func inBothZones(instanceType string) []string {
	return []string{offer(instanceType, sandbox.PublicSubnet, 1), offer(instanceType, sandbox.OtherSubnet, 1)}
}

var farmGroups = []farmGroup{
	{name: "comp", max: 20, request: inlineSpotFleet, offers: inBothZones("c5.large")},
	{name: "anim", min: 1, max: 16, request: inlineSpotFleet, offers: inBothZones("m5.large"), step: 4},
	{name: scarceGroup, min: 2, max: 12, request: rig.TemplatedSpotFleet, offers: inBothZones(scarceType)},
	{name: "light", min: 2, max: 24, request: rig.TemplatedEC2Fleet, offers: inBothZones("c6i.large"), replace: "{maxSurge: 25%}"},
	{name: "review", min: 1, max: 8, request: rig.TemplatedEC2Fleet, offers: inBothZones("r5.large")},
	{name: "fx", max: 32, request: rig.TemplatedEC2Fleet, offers: []string{
		offer("c5.xlarge", sandbox.PublicSubnet, 2), offer("c5.2xlarge", sandbox.OtherSubnet, 4),
	}},
}

func inlineSpotFleet(r *rig.Rig, image string, offers []string) rig.Spec {
	withImage := "{ImageId: " + image + ", "
	return r.SpotOf("LaunchSpecifications: ["+withImage+strings.Join(offers, "}, "+withImage)+"}]", 0)
}

// spec has the default durations, compressed. Those that only end a wait keep their real length, since a busy machine is not compressed.
func (g farmGroup) spec(r *rig.Rig, clock farmClock, demandURL, image string) rig.Spec {
	Demand := fmt.Sprintf("url: %q, min: %d, max: %d, idle: %s", demandURL, g.min, g.max, clock.compress(10*time.Minute))
	if g.step > 0 {
		Demand += fmt.Sprintf(", step: %d, stepInterval: %s", g.step, clock.minute)
	}
	s := g.request(r, image, g.offers).With("name", g.name).With("capacity", "").With("demand", "{"+Demand+"}").With("replace", g.replace).
		With("drain", fmt.Sprintf("{commands: [take-no-more], budget: %d}", farmBudget))
	if g.name == scarceGroup {
		s = s.With("onDemandFallback", fmt.Sprintf("{after: %s}", clock.compress(5*time.Minute)))
	}
	return s
}

// job is some tasks that are submitted together, by how long each takes.
type job []minutes

func drawTasks(random *rand.Rand, count int) job {
	const shortest, longest = 10, 90
	tasks := make(job, count)
	for i := range tasks {
		tasks[i] = minutes(shortest + random.IntN(longest-shortest+1))
	}
	return tasks
}

// jobsPerHour is how often each group is given a job.
func jobsPerHour(at minutes) float64 {
	switch timeOfDay := at % day; {
	case at >= saturday:
		return 0.1
	case timeOfDay >= 9*hour && timeOfDay < 19*hour:
		return 1
	}
	return 0.2
}
