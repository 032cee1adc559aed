package worker

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestDoctor(t *testing.T) {
	r := rig.NewIdle(t)
	assert.Regexp(t, `fail +Worker +no worker serves`, r.Interlock(rig.ExitUnreachable, "doctor").Stdout)
	assert.Contains(t, r.Expect(rig.ExitUnreachable, r.Try(r.Spot(rig.OldImage, 1).String(), "apply", "-f", "-")).Stderr, "no worker serves")
	r.Interlock(rig.ExitInvalid, "status", r.ID) // It was not started.
	assert.Regexp(t, `fail +Temporal .*nowhere`, r.Expect(rig.ExitUnreachable, r.Paste("interlock doctor --namespace nowhere")).Stdout)

	r.Listening()
	assert.Contains(t, r.Interlock(0, "doctor").Stdout, "assumed-role/sandbox")
	assert.Zero(t, r.Writes())
}

func TestDoctorNamesEachMissingIAMAction(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.Interruptions.Queue, r.Settings.LoadBalancers.TargetGroups = r.Cloud.QueueURL(), []string{config.None}
	r.StartWorker()
	shipped := testbed.Policy(t)
	without := func(withheld ...string) {
		r.WithPolicy(slices.DeleteFunc(slices.Clone(shipped), func(action string) bool { return slices.Contains(withheld, action) }))
	}
	without("ec2:TerminateInstances", "ec2:CreateFleet", "sqs:DeleteMessage")
	assert.Equal(t, []string{"ec2:TerminateInstances", "ec2:CreateFleet", "sqs:DeleteMessage"}, r.FailedChecks())

	// That is the template with Deploys set to false.
	without("ecs:DescribeTaskDefinition", "ecs:RegisterTaskDefinition", "ecs:TagResource", "ecs:UpdateService", "ecs:StopTask",
		"ecs:ListServiceDeployments", "ecs:DescribeServiceDeployments", "ecs:DescribeServiceRevisions", "ecs:StopServiceDeployment",
		"ecs:RunTask", "logs:GetLogEvents",
		"ecs:DeregisterContainerInstance", "elasticloadbalancing:DescribeTargetGroupAttributes")
	assert.Regexp(t, `skip +AWS permissions for deploys +none is granted`, r.Interlock(0, "doctor").Stdout)

	// That is Rolls set to false. Fleets still have the actions that the two share.
	without("autoscaling:DescribeInstanceRefreshes", "autoscaling:DescribeScalingActivities", "autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags",
		"autoscaling:SuspendProcesses", "autoscaling:ResumeProcesses", "autoscaling:UpdateAutoScalingGroup", "autoscaling:SetDesiredCapacity",
		"autoscaling:LaunchInstances", "autoscaling:TerminateInstanceInAutoScalingGroup")
	assert.Regexp(t, `skip +AWS permissions for rolls +none is granted`, r.Interlock(0, "doctor").Stdout)

	own := []string{"iam:GetRole", "iam:SimulatePrincipalPolicy"}
	r.WithPolicy(own)
	words := strings.Fields(strings.ReplaceAll(r.Interlock(rig.ExitFailed, "doctor").Stdout, ",", ""))
	assert.Subset(t, append(words, own...), shipped)

	without(append(own, "ec2:DescribeFleets")...)
	assert.Equal(t, []string{"ec2:DescribeFleets"}, r.FailedChecks(), "without the simulator, it tries some reads")
	assert.Zero(t, r.Writes())
}
