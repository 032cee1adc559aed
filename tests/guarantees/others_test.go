package guarantees_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/guarantees"
)

const podAddress = "10.0.1.9"

// withPodTarget adds an instance with a pod that is a target.
func (s script) withPodTarget() (id, arn string) {
	id = s.cloud.AddInstance(sandbox.Instance{Group: group, Tags: managed, Secondary: []string{podAddress}})
	arn = s.cloud.AddIPTargetGroup("pods", 0)
	s.cloud.RegisterAddress(arn, podAddress, 80)
	return id, arn
}

// heldByTwo adds an instance that waits for our hook, and for another tool's.
func (s script) heldByTwo() string {
	s.terms.OtherHooks = []string{"backup"}
	s.cloud.AddGroup(group, sandbox.Hook{Name: "out"}, sandbox.Hook{Name: "backup"})
	id := s.host(group, managed)
	s.cloud.ScaleIn(sandbox.Region, id)
	return id
}

func TestOwnedLeavesOthersWhatIsTheirs(t *testing.T) {
	nodeTagged := func(key, value string) func(script) {
		return func(s script) {
			s.terms.Kubernetes = "staging"
			s.drain(s.cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"interlock:managed": "", key: value}}))
		}
	}
	check(t, "Owned", []history{
		{"completing only our hook", "", func(s script) {
			s.terms.Finished = true
			s.complete("out", s.heldByTwo(), "CONTINUE")
		}},
		{"completing theirs", "another tool's", func(s script) { s.complete("backup", s.heldByTwo(), "CONTINUE") }},
		{"keeping theirs alive", "another tool's", func(s script) {
			_, err := autoscaling.NewFromConfig(s.cloud.Config()).RecordLifecycleActionHeartbeat(s.Context(), &autoscaling.RecordLifecycleActionHeartbeatInput{
				AutoScalingGroupName: aws.String(group), LifecycleHookName: aws.String("backup"), InstanceId: aws.String(s.heldByTwo()),
			})
			require.NoError(s, err)
		}},
		{"deregistering its own address", "", func(s script) {
			id, arn := s.withPodTarget()
			s.cloud.Register(arn, id, 80)
			s.deregister(arn, s.cloud.Instance(id).Address)
		}},
		{"deregistering a pod's", "a pod's or a task's", func(s script) {
			_, arn := s.withPodTarget()
			s.deregister(arn, podAddress)
		}},
		{"a node of our cluster", "", nodeTagged("kubernetes.io/cluster/staging", "owned")},
		{"a node of another", "somebody else's", nodeTagged("kubernetes.io/cluster/prod", "owned")},
		{"a node of another, by EKS's tag", "somebody else's", nodeTagged("eks:cluster-name", "prod")},
	})
}

func TestAnotherAccountMayOnlyBeAskedWhoItIs(t *testing.T) {
	s := newScript(t)
	_, err := sts.NewFromConfig(s.cloud.Config()).GetCallerIdentity(t.Context(), &sts.GetCallerIdentityInput{})
	require.NoError(t, err)
	assert.Empty(t, guarantees.CheckOtherAccount(s.cloud.Record()))

	_, err = s.ec2.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{})
	require.NoError(t, err)
	want := []guarantees.Violation{{Guarantee: "Owned", Detail: "DescribeInstances was called in another account"}}
	assert.Equal(t, want, guarantees.CheckOtherAccount(s.cloud.Record()))
}

func TestProvenCoversEveryKindOfTarget(t *testing.T) {
	kinds := map[string]func(*sandbox.Cloud, string, time.Duration) string{
		"instance": (*sandbox.Cloud).AddTargetGroup, "IP": (*sandbox.Cloud).AddIPTargetGroup, "Classic": (*sandbox.Cloud).AddClassic,
	}
	for name, letGo := range map[string]func(script, string){"terminating": script.terminate, "completing the hook": script.release} {
		histories := []history{
			{"a pod's", podAddress + ":80 was healthy", func(s script) {
				id, _ := s.withPodTarget()
				letGo(s, id)
			}},
			{"a pod's that its controller took out", "", func(s script) {
				id, arn := s.withPodTarget()
				s.cloud.SetTargetState(arn, podAddress, "unused")
				letGo(s, id)
			}},
			{"a DaemonSet's", "", func(s script) {
				s.terms.DaemonAddresses = []string{podAddress}
				id, _ := s.withPodTarget()
				letGo(s, id)
			}},
		}
		for kind, add := range kinds {
			for state, detail := range map[string]string{"healthy": "was healthy", "unhealthy.draining": "was unhealthy.draining", "unused": ""} {
				histories = append(histories, history{kind + " " + state, detail, func(s script) {
					id, arn := s.host(group, managed), add(s.cloud, "web", 0)
					s.cloud.Register(arn, id, 80)
					s.cloud.SetTargetState(arn, s.cloud.Targets(id)[0].ID(), state)
					letGo(s, id)
				}})
			}
		}
		t.Run(name, func(t *testing.T) { check(t, "Proven", histories) })
	}
}

func TestProvenCoversTheCommandsOfAStoppedInstance(t *testing.T) {
	const skipped = "before its commands"
	stopAndTerminate := func(s script, id string) {
		s.cloud.StopInstance(id)
		s.terminate(id)
	}
	commanded := func(s script) string {
		s.terms.Commanded = []string{s.host("", managed)}
		return s.terms.Commanded[0]
	}
	check(t, "Proven", []history{
		{"a fleet's", skipped, func(s script) {
			id, _ := s.replaced(s.launch("ami-old", sandbox.PublicSubnet))
			stopAndTerminate(s, id)
		}},
		{"a Drain's", skipped, func(s script) { stopAndTerminate(s, commanded(s)) }},
		{"that ran before it stopped", "", func(s script) {
			id := commanded(s)
			s.drain(id)
			stopAndTerminate(s, id)
		}},
	})
}
