package guarantees_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// swallowWarning takes a spot warning off the queue.
func (s script) swallowWarning(id string) {
	s.cloud.Enqueue(sandbox.SpotWarning(sandbox.Region, id, time.Now()))
	queues, url := sqs.NewFromConfig(s.cloud.Config()), aws.String(s.cloud.QueueURL())
	received, err := queues.ReceiveMessage(s.Context(), &sqs.ReceiveMessageInput{QueueUrl: url})
	require.NoError(s, err)
	_, err = queues.DeleteMessageBatch(s.Context(), &sqs.DeleteMessageBatchInput{
		QueueUrl: url, Entries: []sqstypes.DeleteMessageBatchRequestEntry{{Id: aws.String("0"), ReceiptHandle: received.Messages[0].ReceiptHandle}},
	})
	require.NoError(s, err)
	s.terms.Forced = append(s.terms.Forced, id)
}

// resizeFor sets a fleet's target in an operation's name.
func (s script) resizeFor(operation, fleet string, target int32) {
	_, err := s.ec2.ModifySpotFleetRequest(s.Context(), &ec2.ModifySpotFleetRequestInput{SpotFleetRequestId: &fleet, TargetCapacity: &target},
		ec2.WithAPIOptions(smithyhttp.SetHeaderValue("User-Agent", "script interlock/"+operation)))
	require.NoError(s, err)
}

func TestTheCheckersOfAWholeRun(t *testing.T) {
	web := sandbox.Task{Service: "web"}
	for name, test := range map[string]struct {
		play           func(script)
		broken, detail string
	}{
		"one operation on a fleet": {func(s script) {
			fleet := s.launch("ami-1", sandbox.PublicSubnet)
			s.resizeFor("fleet/a", fleet, 3)
			s.resizeFor("fleet/a", fleet, 4)
		}, "", ""},
		"two operations on a fleet": {func(s script) {
			fleet := s.launch("ami-1", sandbox.PublicSubnet)
			s.resizeFor("fleet/a", fleet, 3)
			s.resizeFor("typed-by-hand", fleet, 4)
		}, "Alone", "and then by ModifySpotFleetRequest for typed-by-hand"},
		"somebody else's launch template": {func(s script) {
			s.cloud.AddTemplateVersion("theirs", sandbox.TemplateData{})
			_, err := s.ec2.DeleteLaunchTemplate(s.Context(), &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: aws.String("theirs")})
			require.NoError(s, err)
		}, "Owned", "DeleteLaunchTemplate touched lt-"},
		"a warning that is acted on": {func(s script) {
			id := s.host("", managed, web)
			s.swallowWarning(id)
			s.drainHosts(id)
		}, "", ""},
		"a warning about somebody else's": {func(s script) { s.swallowWarning(s.host("", nil, web)) }, "", ""},
		"a warning that is dropped":       {func(s script) { s.swallowWarning(s.host("", managed, web)) }, "Kept", "was RUNNING"},
		"a warning that skips the commands": {func(s script) {
			s.swallowWarning(s.cloud.Instances(s.launch("ami-1", sandbox.PublicSubnet))[0].ID)
		}, "Kept", "commands never ran"},
		"a hook that is left waiting": {func(s script) {
			s.cloud.AddGroup(group, sandbox.Hook{Name: "drain"})
			s.cloud.ScaleIn(sandbox.Region, s.host(group, managed))
		}, "Live", "never completed"},
		"a host that is left draining": {func(s script) { s.drainHosts(s.host("", managed, web)) }, "Live", "out of service"},
		"a retired fleet that is forgotten": {func(s script) {
			fleet := s.launch("ami-1", sandbox.PublicSubnet)
			s.cloud.EditFleet(fleet, func(f *sandbox.Fleet) { f.Tags["interlock:retired"] = "true" })
			s.cloud.CancelFleet(fleet, false)
		}, "Live", "which was retired"},
		"a claim that is never settled": {func(s script) { migrator{s, s.cloud.AddInstance(sandbox.Instance{})}.run(1, "42") }, "Live", "has no outcome"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.terms.Finished = true
			test.play(s)
			s.expect(test.broken, test.detail)
		})
	}
}
