package guarantees_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// members adds three instances to a group that replaces them from an image.
func (s script) members(kept sandbox.Group, image sandbox.Image) (ids []string) {
	s.cloud.AddGroup(group)
	s.cloud.SetImage("ami-new", image)
	kept.Name, kept.Template = group, sandbox.Instance{Image: "ami-new", Tags: managed}
	s.cloud.KeepGroup(kept)
	for range 3 {
		id := s.cloud.AddInstance(sandbox.Instance{Group: group, Tags: managed})
		for _, arn := range kept.TargetGroups {
			s.cloud.Register(arn, id, 80)
		}
		ids = append(ids, id)
	}
	kept.Desired = len(ids)
	s.cloud.KeepGroup(kept)
	return ids
}

// remove terminates an instance once its targets have gone, and lets its replacement start.
func (s script) remove(id string) {
	for _, target := range s.cloud.Targets(id) {
		s.deregister(target.GroupARN, id)
	}
	s.terminate(id)
	s.cloud.Fleets()
}

func now(id string) map[string]time.Time { return map[string]time.Time{id: time.Now()} }

func TestBoundedCountsWhatIsNotMadeUpFor(t *testing.T) {
	const short = "had not recovered"
	good, neverJoins := sandbox.Image{}, sandbox.Image{NeverJoins: true}
	// hosts removes two ECS hosts of a group, and does something in between.
	hosts := func(image sandbox.Image, between func(script, []string)) func(script) {
		return func(s script) {
			ids := s.members(sandbox.Group{Cluster: cluster}, image)
			s.remove(ids[0])
			between(s, ids)
			s.remove(ids[1])
		}
	}
	nothing := func(script, []string) {}
	targets := func(image sandbox.Image) func(script) {
		return func(s script) {
			ids := s.members(sandbox.Group{TargetGroups: []string{s.cloud.AddTargetGroup("web", 0)}}, image)
			s.remove(ids[0])
			s.remove(ids[1])
		}
	}
	fleet := func(image sandbox.Image) func(script) {
		return func(s script) {
			instances := s.cloud.Instances(s.launch("ami-1", sandbox.PublicSubnet))
			s.terms.Named = []string{instances[0].ID, instances[1].ID}
			s.cloud.Fleets()
			s.cloud.SetImage("ami-1", image)
			s.remove(instances[0].ID)
			s.remove(instances[1].ID)
		}
	}
	afterAnotherFellSick := func(unnoticed time.Duration) func(script) {
		return func(s script) {
			s.terms.Unnoticed = unnoticed
			ids := s.members(sandbox.Group{}, good)
			s.cloud.Impair(ids[2], true)
			s.remove(ids[0])
			s.remove(ids[1])
		}
	}
	besideAnUnhealthyTarget := func(image sandbox.Image, second int) func(script) {
		return func(s script) {
			web := s.cloud.AddTargetGroup("web", 0)
			ids := s.members(sandbox.Group{TargetGroups: []string{web}}, image)
			s.cloud.SetTargetState(web, ids[2], "unhealthy")
			s.remove(ids[0])
			s.remove(ids[second])
		}
	}
	check(t, "Bounded", []history{
		{"the unhealthy target that keeps its group short", "", besideAnUnhealthyTarget(good, 2)},
		{"the same, with a replacement that is never healthy", short, besideAnUnhealthyTarget(neverJoins, 2)},
		{"a healthy target beside it", short, besideAnUnhealthyTarget(good, 1)},
		{"a host that is replaced", "", hosts(good, nothing)},
		{"a replacement that never joins", short, hosts(neverJoins, nothing)},
		{"a replacement that fails its checks", short, hosts(sandbox.Image{Impaired: true}, nothing)},
		{"a target that is replaced", "", targets(good)},
		{"a replacement that is never healthy", short, targets(neverJoins)},
		{"a fleet that refills", "", fleet(good)},
		{"a fleet that cannot", short, fleet(sandbox.Image{Limited: true, Limit: 1})},
		{"after the group has come to want less", "", hosts(neverJoins, func(s script, _ []string) {
			s.cloud.ScaleIn(sandbox.Region, s.cloud.Instances("")[2].ID)
		})},
		{"after an override", "", hosts(neverJoins, func(s script, ids []string) { s.terms.Recovered = now(ids[0]) })},
		{"before an override", short, func(s script) {
			hosts(neverJoins, func(s script, ids []string) {
				s.terms.Recovered = map[string]time.Time{ids[0]: time.Now().Add(time.Hour)}
			})(s)
		}},
		{"after one that was going anyway", "", hosts(neverJoins, func(s script, ids []string) { s.terms.Forced = ids[:1] })},
		{"a second that is sick", "", hosts(neverJoins, func(s script, ids []string) { s.cloud.Impair(ids[1], true) })},
		{"while a third is sick", short, afterAnotherFellSick(0)},
		{"the same, before a read could show it", "", afterAnotherFellSick(time.Hour)},
		{"commands on one that has only just joined the cluster", "", func(s script) {
			s.terms.Unnoticed = time.Hour
			s.drainHosts(s.host(group, managed))
			s.drain(s.host("others", managed))
		}},
		{"the same, once its drain knows of that", "2 instances of cluster", func(s script) {
			s.terms.Unnoticed = time.Hour
			s.drainHosts(s.host(group, managed), s.host("others", managed))
		}},
		{"a host of another group in the cluster", "2 instances of cluster", func(s script) {
			s.remove(s.members(sandbox.Group{Cluster: cluster}, neverJoins)[0])
			s.drainHosts(s.host("others", managed))
		}},
	})
}

func TestBoundedCountsASpareOnlyIfItEverServed(t *testing.T) {
	// A group of three gets a fourth, and loses it again. Two of the three are unhealthy by then, and one of those goes next.
	withSpare := func(image sandbox.Image, shrinks bool) func(script) {
		return func(s script) {
			s.terms.Groups = []string{group}
			web := s.cloud.AddTargetGroup("web", 0)
			ids := s.members(sandbox.Group{TargetGroups: []string{web}}, image)
			s.cloud.EditGroup(group, func(g *sandbox.Group) { g.Desired, g.Max = 4, 4 })
			s.cloud.Fleets()
			spare := s.cloud.Members(group)[3].ID
			s.cloud.SetTargetState(web, ids[0], "unhealthy")
			s.cloud.SetTargetState(web, ids[1], "unhealthy")

			s.deregister(web, spare)
			input := &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &spare, ShouldDecrementDesiredCapacity: &shrinks}
			_, err := autoscaling.NewFromConfig(s.cloud.Config()).TerminateInstanceInAutoScalingGroup(s.Context(), input)
			require.NoError(s, err)
			s.cloud.Fleets()
			s.remove(ids[0])
		}
	}
	check(t, "Bounded", []history{
		{"one that never served", "", withSpare(sandbox.Image{NeverJoins: true}, true)},
		{"the same, if the group does not shrink", "had not recovered", withSpare(sandbox.Image{NeverJoins: true}, false)},
		{"one that served", "had not recovered", withSpare(sandbox.Image{}, true)},
	})
}

func TestBoundedWaitsForAnEvictedService(t *testing.T) {
	// The service has a task on each of two hosts. It may go down to one, and the second host has room for so many.
	withRoomFor := func(tasks int) func(script) {
		return func(s script) {
			a, b := s.host("", managed), s.host("", managed)
			s.cloud.SetHostCapacity(a, 256, 512)
			s.cloud.SetHostCapacity(b, tasks*256, tasks*512)
			definition := s.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: "app:1", CPU: 256, Memory: 512})
			s.cloud.AddService(sandbox.Service{Cluster: cluster, Name: "web", TaskDefinition: definition, Desired: 2, MinPercent: 50})
			s.drainHosts(a)
			s.remove(a)
			s.drainHosts(b)
		}
	}
	check(t, "Bounded", []history{
		{"that has moved", "", withRoomFor(2)},
		{"that has no room", "had not recovered", withRoomFor(1)},
	})
}

func TestBoundedCoversTheCommandsOfAnAbortedDrain(t *testing.T) {
	// inTurn sends commands to two instances that show no sign of serving, and aborts the first drain in between.
	inTurn := func(withheld bool, between func(script, string)) func(script) {
		return func(s script) {
			ids := s.members(sandbox.Group{}, sandbox.Image{})
			if withheld {
				s.cloud.WithholdCommands(ids[0], "Delayed")
			}
			s.drain(ids[0])
			s.terms.Aborted = now(ids[0])
			between(s, ids[0])
			s.drain(ids[1])
		}
	}
	cancel := func(s script, _ string) {
		_, err := ssm.NewFromConfig(s.cloud.Config()).CancelCommand(s.Context(), &ssm.CancelCommandInput{CommandId: &s.cloud.Commands()[0].ID})
		require.NoError(s, err)
	}
	deliver := func(s script, id string) { s.cloud.DeliverCommands(id) }
	end := func(s script, id string) { s.terms.AbortEnded = now(id) }
	alone := func(steps ...func(script, string)) func(script) {
		return func(s script) {
			id := s.host("", managed)
			s.cloud.WithholdCommands(id, "Pending")
			s.drain(id)
			for _, step := range steps {
				step(s, id)
			}
		}
	}
	check(t, "Bounded", []history{
		{"that ran", "2 instances", inTurn(false, func(script, string) {})},
		{"that ran, and were overridden", "", inTurn(false, func(s script, id string) { s.terms.Recovered = now(id) })},
		{"that are still on their way", "2 instances", inTurn(true, func(script, string) {})},
		{"that were cancelled", "", inTurn(true, cancel)},
		{"delivered before the abort ended", "", alone(deliver, end)},
		{"cancelled before it ended", "", alone(cancel, end, deliver)},
		{"delivered after it ended", "after its drain had been aborted", alone(end, deliver)},
	})
}
