package cloud

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/internal/model"
)

// deliveryTimeout is how long SSM may try to start a command, in seconds.
const deliveryTimeout = 600

// Send runs commands on an instance. SendCommand has no idempotency token, so
// it first looks for a command that carries the marker.
func (r *Region) Send(ctx context.Context, instance model.Instance, marker string, commands []string, timeout time.Duration) (commandID string, err error) {
	earlier, err := all(ctx, ssm.NewListCommandsPaginator(r.ssm, &ssm.ListCommandsInput{InstanceId: &instance.ID}),
		func(page *ssm.ListCommandsOutput) []types.Command { return page.Commands })
	if err != nil {
		return "", unreachable(err, instance.ID)
	}
	for _, command := range earlier {
		if aws.ToString(command.Comment) == marker {
			return aws.ToString(command.CommandId), nil
		}
	}
	reply, err := r.ssm.SendCommand(ctx, &ssm.SendCommandInput{
		InstanceIds: []string{instance.ID}, Comment: &marker, TimeoutSeconds: aws.Int32(deliveryTimeout),
		DocumentName: aws.String(script.Document(instance.Windows)),
		Parameters: map[string][]string{
			"commands":         {script.Wrap(commands, instance.Windows)},
			"executionTimeout": {strconv.Itoa(int(math.Ceil(timeout.Seconds())))},
		},
	})
	switch {
	case err != nil:
		return "", unreachable(err, instance.ID)
	case reply.Command == nil || aws.ToString(reply.Command.CommandId) == "":
		return "", model.Pendingf(model.AWSUnavailable, "SSM answered SendCommand without a command id").Err()
	}
	return *reply.Command.CommandId, nil
}

func unreachable(err error, instanceID string) error {
	if !HasCode(err, "InvalidInstanceId") {
		return err
	}
	return model.Pendingf(model.AgentUnreachable, "SSM cannot reach the agent on %s, so drain.commands have not run", instanceID).
		WithRemedy("See that the instance runs the SSM agent, has an instance profile that allows it, and can reach SSM.", model.ProofDrained).Err()
}

// Invocation returns a command's run on one instance, or nil if SSM does not know it yet.
func (r *Region) Invocation(ctx context.Context, commandID, instanceID string) (*model.Invocation, error) {
	reply, err := r.ssm.GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{CommandId: &commandID, InstanceId: &instanceID})
	if HasCode(err, "InvocationDoesNotExist") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &model.Invocation{
		CommandID: commandID, Status: string(reply.Status), Details: aws.ToString(reply.StatusDetails), ExitCode: int(reply.ResponseCode),
		Stdout: aws.ToString(reply.StandardOutputContent), Stderr: aws.ToString(reply.StandardErrorContent),
	}, nil
}
