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

// Script is commands, and how to run them.
type Script struct {
	Commands []string
	Timeout  time.Duration
	Windows  bool
	// Marker is the comment by which Sent finds the command.
	Marker string
}

// Sent returns the id of an instance's command that carries a marker, or "".
// SendCommand has no idempotency token, so this is how a lost reply is found.
func (r *Region) Sent(ctx context.Context, instanceID, marker string) (commandID string, err error) {
	earlier, err := all(ctx, ssm.NewListCommandsPaginator(r.ssm, &ssm.ListCommandsInput{InstanceId: &instanceID}),
		func(page *ssm.ListCommandsOutput) []types.Command { return page.Commands })
	for _, command := range earlier {
		if aws.ToString(command.Comment) == marker {
			return aws.ToString(command.CommandId), nil
		}
	}
	return "", unreachable(err, instanceID)
}

// Send runs a script on instances, and returns each one's command or error.
func (r *Region) Send(ctx context.Context, instanceIDs []string, s Script) (commandIDs map[string]string, errs map[string]error) {
	const perCall = 50
	commandIDs = map[string]string{}
	errs = inGroups(instanceIDs, perCall, func(ids []string) error {
		reply, err := r.ssm.SendCommand(ctx, &ssm.SendCommandInput{
			InstanceIds: ids, Comment: &s.Marker, TimeoutSeconds: aws.Int32(deliveryTimeout),
			DocumentName: aws.String(script.Document(s.Windows)),
			// By default, one instance's failure would keep the command from the rest.
			MaxErrors: aws.String("100%"),
			Parameters: map[string][]string{
				"commands":         {script.Wrap(s.Commands, s.Windows)},
				"executionTimeout": {strconv.Itoa(int(math.Ceil(s.Timeout.Seconds())))},
			},
		})
		if err != nil {
			return err
		}
		if reply.Command == nil || aws.ToString(reply.Command.CommandId) == "" {
			return unanswered("SSM SendCommand")
		}
		for _, id := range ids {
			commandIDs[id] = *reply.Command.CommandId
		}
		return nil
	})
	for id, err := range errs {
		errs[id] = unreachable(err, id)
	}
	return commandIDs, errs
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
