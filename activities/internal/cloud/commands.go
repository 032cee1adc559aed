package cloud

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/config"
)

// deliveryTimeout is how long SSM may try to start a command, in seconds.
const deliveryTimeout = 600

// Script is a text from package script, and how to run it.
type Script struct {
	Text    string
	Timeout time.Duration
	Windows bool
	// Marker is the comment by which Sent finds the command.
	Marker string
}

// Document returns the document and the parameters that run it.
func (s Script) Document() config.Script {
	const leastTimeout = 5 * time.Second // The agent takes anything less for an hour.
	return config.Script{Document: script.Document(s.Windows), Parameters: map[string][]string{
		"commands":         {s.Text},
		"executionTimeout": {strconv.Itoa(int(math.Ceil(max(s.Timeout, leastTimeout).Seconds())))},
	}}
}

// Sent returns the id of an instance's command that carries a marker, or "".
// SendCommand has no idempotency token, so this is how a lost reply is found.
func (r *Region) Sent(ctx context.Context, instanceID, marker string) (commandID string, err error) {
	ids, err := r.marked(ctx, instanceID, marker, 1)
	return cmp.Or(ids...), err
}

// AllSent is [Region.Sent] for a command that may have been sent more than once.
func (r *Region) AllSent(ctx context.Context, instanceID, marker string) (commandIDs []string, err error) {
	return r.marked(ctx, instanceID, marker, math.MaxInt)
}

func (r *Region) marked(ctx context.Context, instanceID, marker string, enough int) (commandIDs []string, err error) {
	// The newest come first, and an instance may have a month of others.
	for pages := ssm.NewListCommandsPaginator(r.ssm, &ssm.ListCommandsInput{InstanceId: &instanceID}); pages.HasMorePages() && len(commandIDs) < enough; {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, command := range page.Commands {
			if aws.ToString(command.Comment) == marker {
				commandIDs = append(commandIDs, aws.ToString(command.CommandId))
			}
		}
	}
	return commandIDs, nil
}

// Send runs a script on instances, and returns each one's command or error.
func (r *Region) Send(ctx context.Context, instanceIDs []string, s Script) (commandIDs map[string]string, errs map[string]error) {
	const perCall = 50
	commandIDs = map[string]string{}
	errs = inGroups(instanceIDs, perCall, func(ids []string) error {
		commandID, err := r.SendDocument(ctx, ids, s.Document(), s.Marker)
		for _, id := range ids {
			commandIDs[id] = commandID
		}
		return err
	})
	return commandIDs, errs
}

// SendDocument makes one call, which nothing repeats.
func (r *Region) SendDocument(ctx context.Context, instanceIDs []string, document config.Script, marker string) (commandID string, err error) {
	input := &ssm.SendCommandInput{
		InstanceIds: instanceIDs, Comment: &marker, TimeoutSeconds: aws.Int32(deliveryTimeout),
		DocumentName: &document.Document, Parameters: document.Parameters,
		// By default, one instance's failure would keep the command from the rest.
		MaxErrors: aws.String("100%"),
	}
	if document.DocumentVersion != "" {
		input.DocumentVersion = &document.DocumentVersion
	}
	reply, err := r.ssm.SendCommand(ctx, input)
	if err != nil {
		return "", err
	}
	if reply.Command == nil || aws.ToString(reply.Command.CommandId) == "" {
		return "", unanswered("SSM SendCommand")
	}
	return *reply.Command.CommandId, nil
}

// CancelCommand asks SSM not to run a command on one instance. It may be too late.
func (r *Region) CancelCommand(ctx context.Context, commandID, instanceID string) error {
	return errOf(r.ssm.CancelCommand(ctx, &ssm.CancelCommandInput{CommandId: &commandID, InstanceIds: []string{instanceID}}))
}

// IsUnreachable reports whether SSM refused a call because it knows no agent on the instance.
func IsUnreachable(err error) bool { return HasCode(err, "InvalidInstanceId") }
