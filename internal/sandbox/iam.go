package sandbox

import "slices"

// Every caller is one session of one role, whose path the session's ARN does not show.
const (
	roleName = "sandbox"
	roleARN  = "arn:aws:iam::" + account + ":role/farm/" + roleName
	caller   = "arn:aws:sts::" + account + ":assumed-role/" + roleName + "/worker"
)

// needs has the IAM actions of the calls that need any other than their own.
// It takes each to pass a role and to tag what it makes, as it may.
var needs = map[string][]string{
	"GetCallerIdentity":      {},
	"DeleteMessageBatch":     {"sqs:DeleteMessage"},
	"RequestSpotFleet":       {"ec2:RequestSpotFleet", "ec2:CreateTags", "iam:PassRole"},
	"CreateFleet":            {"ec2:CreateFleet", "ec2:RunInstances", "ec2:CreateTags", "iam:PassRole"},
	"CreateLaunchTemplate":   {"ec2:CreateLaunchTemplate", "ec2:CreateTags"},
	"CreateSnapshot":         {"ec2:CreateSnapshot", "ec2:CreateTags"},
	"RegisterTaskDefinition": {"ecs:RegisterTaskDefinition", "ecs:TagResource", "iam:PassRole"},
	"UpdateService":          {"ecs:UpdateService", "iam:PassRole"},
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

func (*Cloud) getCallerIdentity(request) (any, error) {
	return struct{ Arn, Account string }{caller, account}, nil
}

func (*Cloud) getRole(call request) (any, error) {
	if name := call.text("RoleName"); name != roleName {
		return nil, refuse("NoSuchEntity", "The role with name %s cannot be found.", name)
	}
	return struct {
		ARN string `xml:"Role>Arn"`
	}{roleARN}, nil
}

func (c *Cloud) simulatePolicy(call request) (any, error) {
	if source := call.text("PolicySourceArn"); source != roleARN {
		return nil, refuse("InvalidInput", "Invalid Entity Arn: %s", source)
	}
	type result struct{ EvalActionName, EvalDecision string }
	var reply struct {
		Results []result `xml:"EvaluationResults>member"`
	}
	for _, action := range call.texts("ActionNames.member") {
		decision := "implicitDeny"
		if c.allows(action) {
			decision = "allowed"
		}
		reply.Results = append(reply.Results, result{action, decision})
	}
	return reply, nil
}
