package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

// Every caller is one session of one role, whose path the session's ARN does not show.
const (
	roleName = "sandbox"
	roleARN  = "arn:aws:iam::" + account + ":role/farm/" + roleName
	caller   = "arn:aws:sts::" + account + ":assumed-role/" + roleName + "/worker"
)

// needs has the IAM actions of the calls that need any other than their own.
// It takes each to pass a role and to tag what it makes, as it may.
var needs = map[string][]string{
	"CreateSnapshots":             {"ec2:CreateSnapshots", "ec2:CreateTags"},
	"GetCallerIdentity":           {},
	dryRun + "TerminateInstances": {"ec2:TerminateInstances"},
	"DeleteMessageBatch":          {"sqs:DeleteMessage"},
	"RequestSpotFleet":            {"ec2:RequestSpotFleet", "ec2:CreateTags", "iam:PassRole"},
	"CreateFleet":                 {"ec2:CreateFleet", "ec2:RunInstances", "ec2:CreateTags", "iam:PassRole"},
	"LaunchInstances":             {"autoscaling:LaunchInstances", "ec2:CreateFleet", "ec2:DescribeLaunchTemplateVersions"},
	"CreateLaunchTemplate":        {"ec2:CreateLaunchTemplate", "ec2:CreateTags"},
	"CreateSnapshot":              {"ec2:CreateSnapshot", "ec2:CreateTags"},
	"RegisterTaskDefinition":      {"ecs:RegisterTaskDefinition", "ecs:TagResource", "iam:PassRole"},
	"RunTask":                     {"ecs:RunTask", "iam:PassRole"},
	"UpdateService":               {"ecs:UpdateService", "iam:PassRole"},
}

func (r request) needs() []string {
	if actions, special := needs[r.action]; special {
		return actions
	}
	return []string{r.service.name + ":" + r.action}
}

// allows goes by the action alone, whatever its resource.
func (c *Cloud) allows(actions ...string) bool {
	return c.options.Policy == nil || !slices.ContainsFunc(actions, func(action string) bool { return !slices.Contains(c.options.Policy, action) })
}

// authorizes judges a call by its actions, and then by the resources that it names.
func (c *Cloud) authorizes(call request) bool {
	denied := func(asked access) bool { return !c.permits(asked) }
	return c.allows(call.needs()...) && !slices.ContainsFunc(c.accesses(call), denied)
}

// dryRun comes before the action of a call that only asks for leave, so that no count or fault takes it for the real one.
const dryRun = "DryRun"

func (*Cloud) passDryRun(request) (any, error) {
	return nil, &apiError{"DryRunOperation", "Request would have succeeded, but DryRun flag is set.", http.StatusPreconditionFailed}
}

func (c *Cloud) account() string { return cmp.Or(c.options.Account, account) }

// inAccount moves an ARN to the callers' account.
func (c *Cloud) inAccount(arn string) string { return strings.Replace(arn, account, c.account(), 1) }

func (c *Cloud) getCallerIdentity(request) (any, error) {
	return struct{ Arn, Account string }{c.inAccount(caller), c.account()}, nil
}

func (c *Cloud) getRole(call request) (any, error) {
	if name := call.text("RoleName"); name != roleName {
		return nil, refuse("NoSuchEntity", "The role with name %s cannot be found.", name)
	}
	return struct {
		ARN string `xml:"Role>Arn"`
	}{c.inAccount(roleARN)}, nil
}

func (c *Cloud) simulatePolicy(call request) (any, error) {
	if source := call.text("PolicySourceArn"); source != c.inAccount(roleARN) {
		return nil, refuse("InvalidInput", "Invalid Entity Arn: %s", source)
	}
	type result struct{ EvalActionName, EvalDecision string }
	var reply struct {
		Results []result `xml:"EvaluationResults>member"`
	}
	for _, action := range call.texts("ActionNames.member") {
		decision := "implicitDeny"
		if c.permits(simulated(call, action)) {
			decision = "allowed"
		}
		reply.Results = append(reply.Results, result{action, decision})
	}
	return reply, nil
}
