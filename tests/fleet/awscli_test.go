package fleet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestTheAWSCLITalksToTheSandbox(t *testing.T) {
	cli := testbed.Program(t, "aws")
	r := rig.New(t)
	r.WithPolicy(nil) // The user has more permissions than a worker.
	aws := func(command string) string {
		return strings.TrimSpace(r.Expect(0, rig.Execute(t, testbed.Env(t, r.Cloud.Env()...), "", cli, strings.Fields(command+" --output text")...)).Stdout)
	}
	r.Terms.Adopted = []string{"/farm/image"}
	aws("ssm put-parameter --name /farm/image --type String --value " + rig.OldImage)
	aws("ec2 create-launch-template --launch-template-name worker --launch-template-data ImageId=ami-0")
	aws("ec2 create-launch-template-version --launch-template-name worker --launch-template-data ImageId=resolve:ssm:/farm/image")
	id := r.Serving(r.EC2Of("worker", "$Latest", 3)).ID

	assert.Equal(t, id+"\tactive", aws("ec2 describe-fleets --query Fleets[].[FleetId,FleetState]"))
	assert.Equal(t, []string{rig.OldImage, rig.OldImage, rig.OldImage}, strings.Fields(aws("ec2 describe-instances --query Reservations[].Instances[].ImageId")))

	r.Terms.Destroyed = true // This cancel is the user's own.
	assert.Equal(t, id, aws("ec2 delete-fleets --no-terminate-instances --query SuccessfulFleetDeletions[].FleetId --fleet-ids "+id))
	r.Relaunched(id)
}
