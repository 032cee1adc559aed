package tests

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// failedChecks runs doctor, which must fail, and returns the names of what did.
func (r *rig) failedChecks() (names []string) {
	r.Helper()
	for _, check := range decode[[]model.Check](r, r.run(exitFailed, "doctor", "-o", "json").stdout) {
		if check.Result == model.CheckFailed {
			names = append(names, check.Name)
		}
	}
	return names
}

func TestDoctor(t *testing.T) {
	r := newIdleRig(t)
	assert.Regexp(t, `fail +Worker +no worker serves`, r.run(exitUnreachable, "doctor").stdout)
	assert.Contains(t, r.expect(exitUnreachable, r.try(r.spot(oldImage, 1).String(), "apply", "-f", "-")).stderr, "no worker serves")
	r.run(exitInvalid, "status", r.id) // It was not started.

	r.listening()
	assert.Contains(t, r.run(0, "doctor").stdout, "assumed-role/sandbox")
	assert.Zero(t, r.writes())
}

func TestDoctorNamesEachMissingIAMAction(t *testing.T) {
	r := newIdleRig(t)
	r.settings.Interruptions.Queue, r.settings.LoadBalancers.TargetGroups = r.cloud.QueueURL(), []string{config.None}
	r.startWorker()
	shipped := testbed.Policy(t)
	without := func(withheld ...string) {
		r.withPolicy(slices.DeleteFunc(slices.Clone(shipped), func(action string) bool { return slices.Contains(withheld, action) }))
	}
	without("ec2:TerminateInstances", "ec2:CreateFleet", "sqs:DeleteMessage")
	assert.Equal(t, []string{"ec2:TerminateInstances", "ec2:CreateFleet", "sqs:DeleteMessage"}, r.failedChecks())

	// That is the template with Deploys set to false.
	without("ecs:DescribeTaskDefinition", "ecs:RegisterTaskDefinition", "ecs:TagResource", "ecs:UpdateService", "ecs:StopTask",
		"ecs:DeregisterContainerInstance", "elasticloadbalancing:DescribeTargetGroupAttributes")
	assert.Regexp(t, `skip +AWS permissions for deploys +none is granted`, r.run(0, "doctor").stdout)

	own := []string{"iam:GetRole", "iam:SimulatePrincipalPolicy"}
	r.withPolicy(own)
	words := strings.Fields(strings.ReplaceAll(r.run(exitFailed, "doctor").stdout, ",", ""))
	assert.Subset(t, append(words, own...), shipped)

	without(append(own, "ec2:DescribeFleets")...)
	assert.Equal(t, []string{"ec2:DescribeFleets"}, r.failedChecks(), "without the simulator, it tries some reads")
	assert.Zero(t, r.writes())
}

func doctorNamesEachMissingVerb(r kubeRig) {
	r.stopWorker()
	r.settings.Limits.Namespaces = config.AllowList{"default"}
	r.startWorker()
	assert.Regexp(r, `pass +Kubernetes permissions for scale-downs in default`, r.run(0, "doctor").stdout)

	r.stopWorker()
	r.kubernetes = r.AccessOf(r, "default").Config
	r.startWorker()
	assert.ElementsMatch(r, r.Granted(r), r.failedChecks())
}
