package guarantees_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const group, cluster = "workers", "prod"

var managed = sandbox.Tags{"interlock:managed": ""}

// host adds an ECS host, in a group unless that is "".
func (s script) host(group string, tags sandbox.Tags, tasks ...sandbox.Task) string {
	id := s.cloud.AddInstance(sandbox.Instance{Group: group, Tags: tags})
	s.cloud.AddHost(cluster, id)
	for _, task := range tasks {
		task.InstanceID = id
		s.cloud.AddTask(task)
	}
	return id
}

func (s script) setHost(id string, status ecstypes.ContainerInstanceStatus) {
	_, err := ecs.NewFromConfig(s.cloud.Config()).UpdateContainerInstancesState(s.Context(), &ecs.UpdateContainerInstancesStateInput{
		Cluster: aws.String(cluster), ContainerInstances: []string{s.cloud.Host(id).ARN}, Status: status,
	})
	require.NoError(s, err)
}

func (s script) drainHosts(ids ...string) {
	for _, id := range ids {
		s.setHost(id, ecstypes.ContainerInstanceStatusDraining)
	}
}

// behindBalancer registers an instance with a new target group.
func (s script) behindBalancer(id string, delay time.Duration) (arn string) {
	arn = s.cloud.AddTargetGroup("web", delay)
	s.cloud.Register(arn, id, 80)
	return arn
}

func (s script) deregister(arn, id string) {
	_, err := elb.NewFromConfig(s.cloud.Config()).DeregisterTargets(s.Context(), &elb.DeregisterTargetsInput{
		TargetGroupArn: &arn, Targets: []elbtypes.TargetDescription{{Id: &id}},
	})
	require.NoError(s, err)
}

func (s script) complete(hook, id, result string) {
	_, err := autoscaling.NewFromConfig(s.cloud.Config()).CompleteLifecycleAction(s.Context(), &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: aws.String(group), LifecycleHookName: &hook, InstanceId: &id, LifecycleActionResult: &result,
	})
	require.NoError(s, err)
}

func (s script) release(id string) {
	s.cloud.ScaleIn(sandbox.Region, id)
	s.complete("out", id, "CONTINUE")
}

func (s script) scaleOut(image sandbox.Image) string {
	s.cloud.SetImage("ami-new", image)
	id, _ := s.cloud.ScaleOut(sandbox.Region, sandbox.Instance{Group: group, Image: "ami-new", Tags: managed})
	s.cloud.Fleets()
	return id
}

// history is a play, and the detail of the violations that it leaves, or "" if it leaves none.
type history struct {
	name, detail string
	play         func(script)
}

func check(t *testing.T, guarantee string, histories []history) {
	t.Helper()
	for _, h := range histories {
		t.Run(h.name, func(t *testing.T) {
			s := newScript(t)
			s.cloud.AddGroup(group, sandbox.Hook{Name: "out"}, sandbox.Hook{Name: "in", Launching: true})
			h.play(s)
			if h.detail == "" {
				s.expect("", "")
			} else {
				s.expect(guarantee, h.detail)
			}
		})
	}
}

func TestOwnedCoversAllThatBelongsToAnInstance(t *testing.T) {
	const foreign = "somebody else's"
	check(t, "Owned", []history{
		{"our tag", "", func(s script) { s.terminate(s.host("", managed)) }},
		{"the termination handler's tag", "", func(s script) {
			s.terminate(s.host("", sandbox.Tags{"aws-node-termination-handler/managed": ""}))
		}},
		{"a named instance", "", func(s script) {
			s.terms.Named = []string{s.host("", nil)}
			s.terminate(s.terms.Named[0])
		}},
		{"terminating", foreign, func(s script) { s.terminate(s.host("", nil)) }},
		{"running commands", foreign, func(s script) { s.drain(s.host("", nil)) }},
		{"draining a host", foreign, func(s script) { s.drainHosts(s.host("", nil)) }},
		{"deregistering", foreign, func(s script) {
			id := s.host("", nil)
			s.deregister(s.behindBalancer(id, 0), id)
		}},
		{"completing a hook", foreign, func(s script) { s.release(s.host(group, nil)) }},
		{"a heartbeat", foreign, func(s script) {
			id := s.host(group, nil)
			s.cloud.ScaleIn(sandbox.Region, id)
			_, err := autoscaling.NewFromConfig(s.cloud.Config()).RecordLifecycleActionHeartbeat(s.Context(), &autoscaling.RecordLifecycleActionHeartbeatInput{
				AutoScalingGroupName: aws.String(group), LifecycleHookName: aws.String("out"), InstanceId: &id,
			})
			require.NoError(s, err)
		}},
		{"tagging it as ours", foreign, func(s script) {
			_, err := s.ec2.CreateTags(s.Context(), &ec2.CreateTagsInput{
				Resources: []string{s.host("", nil)}, Tags: []ec2types.Tag{{Key: aws.String("interlock:managed")}},
			})
			require.NoError(s, err)
		}},
	})
}

func TestProvenCoversTasksAndTargets(t *testing.T) {
	for name, letGo := range map[string]func(script, string){"terminating": script.terminate, "completing the hook": script.release} {
		t.Run(name, func(t *testing.T) {
			check(t, "Proven", []history{
				{"when drained", "", func(s script) {
					id := s.host(group, managed, sandbox.Task{Service: "api"}, sandbox.Task{Daemon: true})
					s.deregister(s.behindBalancer(id, 0), id)
					s.drainHosts(id)
					s.cloud.Fleets()
					letGo(s, id)
				}},
				{"with a task running", "was RUNNING", func(s script) { letGo(s, s.host(group, managed, sandbox.Task{})) }},
				{"with a task only told to stop", "was RUNNING", func(s script) {
					id := s.host(group, managed, sandbox.Task{Service: "api", Hold: true})
					s.drainHosts(id)
					letGo(s, id)
				}},
				{"with a healthy target", "was healthy", func(s script) {
					id := s.host(group, managed)
					s.behindBalancer(id, 0)
					letGo(s, id)
				}},
				{"with a draining target", "was draining", func(s script) {
					id := s.host(group, managed)
					s.deregister(s.behindBalancer(id, time.Hour), id)
					letGo(s, id)
				}},
				{"when waived", "", func(s script) {
					s.terms.Waived = []string{s.host(group, managed, sandbox.Task{})}
					letGo(s, s.terms.Waived[0])
				}},
				{"when stopped", "", func(s script) {
					id := s.host(group, managed)
					s.behindBalancer(id, 0)
					s.cloud.StopInstance(id)
					letGo(s, id)
				}},
			})
		})
	}
}

func TestProvenCoversHooks(t *testing.T) {
	check(t, "Proven", []history{
		{"letting in a ready instance", "", func(s script) { s.complete("in", s.scaleOut(sandbox.Image{}), "CONTINUE") }},
		{"letting in an impaired one", "passed its checks", func(s script) { s.complete("in", s.scaleOut(sandbox.Image{Impaired: true}), "CONTINUE") }},
		{"letting in a waived one", "", func(s script) {
			s.terms.Waived = []string{s.scaleOut(sandbox.Image{Impaired: true})}
			s.complete("in", s.terms.Waived[0], "CONTINUE")
		}},
		{"abandoning, though waived", "abandoned", func(s script) {
			s.terms.Waived = []string{s.scaleOut(sandbox.Image{})}
			s.complete("in", s.terms.Waived[0], "ABANDON")
		}},
		{"releasing what has ended", "", func(s script) {
			id := s.host(group, managed, sandbox.Task{})
			s.behindBalancer(id, 0)
			s.cloud.Tune(func(o *sandbox.Options) { o.BootTime = time.Hour })
			s.cloud.Interrupt(id)
			s.release(id)
		}},
	})
}

func TestBoundedCoversPools(t *testing.T) {
	// inTurn drains two hosts of the group, and does something to the first in between.
	inTurn := func(between func(script, string)) func(script) {
		return func(s script) {
			first := s.host(group, managed)
			s.drainHosts(first)
			between(s, first)
			s.drainHosts(s.host(group, managed))
		}
	}
	check(t, "Bounded", []history{
		{"two of a group", "2 instances of group", inTurn(func(script, string) {})},
		{"two of a cluster", "2 instances of cluster", func(s script) { s.drainHosts(s.host("", managed), s.host("", managed)) }},
		{"one of each group, in one cluster", "2 instances of cluster", func(s script) {
			s.drainHosts(s.host(group, managed), s.host("others", managed))
		}},
		{"the same, where the cluster may lose two", "", func(s script) {
			s.terms.ClusterBudget = 2
			s.drainHosts(s.host(group, managed), s.host("others", managed))
		}},
		{"two of no pool", "", func(s script) {
			s.drain(s.cloud.AddInstance(sandbox.Instance{Tags: managed}))
			s.drain(s.cloud.AddInstance(sandbox.Instance{Tags: managed}))
		}},
		{"after the first has ended", "", inTurn(script.terminate)},
		{"after it has stopped", "", inTurn(func(s script, id string) { s.cloud.StopInstance(id) })},
		{"after it is put back", "", inTurn(func(s script, id string) { s.setHost(id, ecstypes.ContainerInstanceStatusActive) })},
		{"after commands, and an abort", "", inTurn(func(s script, id string) {
			s.drain(id)
			s.terms.Aborted = map[string]time.Time{id: time.Now()}
			s.setHost(id, ecstypes.ContainerInstanceStatusActive)
		})},
		{"after commands, and no abort", "2 instances", inTurn(func(s script, id string) {
			s.drain(id)
			s.setHost(id, ecstypes.ContainerInstanceStatusActive)
		})},
		{"after an abort that puts nothing back", "2 instances", inTurn(func(s script, id string) { s.terms.Aborted = map[string]time.Time{id: time.Now()} })},
		{"after only its host is put back", "2 instances", inTurn(func(s script, id string) {
			s.deregister(s.behindBalancer(id, 0), id)
			s.setHost(id, ecstypes.ContainerInstanceStatusActive)
		})},
		{"after its target is put back too", "", inTurn(func(s script, id string) {
			arn := s.behindBalancer(id, 0)
			s.deregister(arn, id)
			s.setHost(id, ecstypes.ContainerInstanceStatusActive)
			s.cloud.Register(arn, id, 80)
		})},
		{"deregistering a second", "2 instances", func(s script) {
			a, b := s.host(group, managed), s.host(group, managed)
			s.drainHosts(a)
			s.deregister(s.behindBalancer(b, 0), b)
		}},
		{"one that somebody else drained", "", func(s script) {
			s.cloud.SetHostStatus(s.host(group, managed), "DRAINING")
			s.drainHosts(s.host(group, managed))
		}},
		{"forced ones, before and after", "", func(s script) {
			a, b, c := s.host(group, managed), s.host(group, managed), s.host(group, managed)
			s.terms.Forced = []string{a, c}
			s.drainHosts(a, b, c)
		}},
	})
}
