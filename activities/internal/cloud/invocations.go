package cloud

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

// Invocation returns a one-step command's run on one instance, or nil if SSM does not know it yet.
func (r *Region) Invocation(ctx context.Context, commandID, instanceID string) (*observed.Invocation, error) {
	return r.getInvocation(ctx, &ssm.GetCommandInvocationInput{CommandId: &commandID, InstanceId: &instanceID})
}

func (r *Region) getInvocation(ctx context.Context, input *ssm.GetCommandInvocationInput) (*observed.Invocation, error) {
	reply, err := r.ssm.GetCommandInvocation(ctx, input)
	if HasCode(err, "InvocationDoesNotExist") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &observed.Invocation{
		CommandID: *input.CommandId, Status: string(reply.Status), Details: aws.ToString(reply.StatusDetails), ExitCode: int(reply.ResponseCode),
		Stdout: aws.ToString(reply.StandardOutputContent), Stderr: aws.ToString(reply.StandardErrorContent),
	}, nil
}

// stderrHeading divides a step's two streams in a listing, which has one field for both.
const stderrHeading = "\n----------ERROR-------\n"

// Invocations returns a command's runs by instance, whatever its document. The exit code and the
// start of the output are those of the first step to fail, or else of the last.
func (r *Region) Invocations(ctx context.Context, commandID string) (map[string]observed.Invocation, error) {
	listed, err := all(ctx, ssm.NewListCommandInvocationsPaginator(r.ssm, &ssm.ListCommandInvocationsInput{CommandId: &commandID, Details: true}),
		func(page *ssm.ListCommandInvocationsOutput) []types.CommandInvocation { return page.CommandInvocations })
	if err != nil && !HasCode(err, "InvalidCommandId") {
		return nil, err
	}
	found := map[string]observed.Invocation{}
	for _, run := range listed {
		invocation := observed.Invocation{CommandID: commandID, Status: string(run.Status), Details: aws.ToString(run.StatusDetails)}
		telling := slices.IndexFunc(run.CommandPlugins, func(step types.CommandPlugin) bool {
			return step.Status == types.CommandPluginStatusFailed || step.Status == types.CommandPluginStatusTimedOut
		})
		if invocation.StepFailed = telling >= 0; !invocation.StepFailed {
			telling = len(run.CommandPlugins) - 1
		}
		if telling >= 0 && invocation.Ended() {
			step := run.CommandPlugins[telling]
			output := aws.ToString(step.Output)
			invocation.Step, invocation.Steps = aws.ToString(step.Name), len(run.CommandPlugins)
			invocation.Stdout, invocation.Stderr, _ = strings.Cut(output, stderrHeading)
			// The agent tells of both only in words, and gives the first as a success.
			invocation.Idle = !slices.ContainsFunc(run.CommandPlugins, func(step types.CommandPlugin) bool {
				return !strings.HasPrefix(aws.ToString(step.Output), "Step execution skipped")
			})
			invocation.Crashed = strings.Contains(output, "document process failed unexpectedly")
			// A step that was skipped has no exit code, and one that ends the document early has 168.
			if invocation.StepFailed || run.Status != types.CommandInvocationStatusSuccess {
				invocation.ExitCode = int(step.ResponseCode)
			}
		}
		found[aws.ToString(run.InstanceId)] = invocation
	}
	return found, nil
}

// StepInvocation is Invocation for one step of any document. It has more of the output than a listing has.
func (r *Region) StepInvocation(ctx context.Context, commandID, instanceID, step string) (*observed.Invocation, error) {
	return r.getInvocation(ctx, &ssm.GetCommandInvocationInput{CommandId: &commandID, InstanceId: &instanceID, PluginName: &step})
}
