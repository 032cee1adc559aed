package fleet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// These use programs that nobody here wrote: moto for AWS, and the temporal CLI.

// onMoto starts moto and an `interlock dev` that uses it. The rig's own cloud stays unused.
func onMoto(t *testing.T) (*rig.Rig, *rig.Dev, *ec2.Client) {
	t.Helper()
	r := rig.NewIdle(t)
	account := r.Cloud.Config()
	account.BaseEndpoint = aws.String(withAgents(t, testbed.Moto(t)))
	r.Region, r.ID = account.Region, "fleet/"+account.Region+"/render"
	return r, r.UseDev("AWS_ENDPOINT_URL=" + *account.BaseEndpoint), ec2.NewFromConfig(account)
}

// withAgents answers the one call that moto lacks, by saying that each SSM agent is online.
func withAgents(t *testing.T, motoURL string) string {
	t.Helper()
	target, err := url.Parse(motoURL)
	require.NoError(t, err)
	moto := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") != "AmazonSSM.DescribeInstanceInformation" {
			moto.ServeHTTP(w, r)
			return
		}
		var asked struct{ Filters [1]struct{ Values []string } }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&asked))
		var agents []string
		for _, id := range asked.Filters[0].Values {
			agents = append(agents, fmt.Sprintf(`{"InstanceId": %q, "PingStatus": "Online"}`, id))
		}
		fmt.Fprintf(w, `{"InstanceInformationList": [%s]}`, strings.Join(agents, ","))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func runningImages(t *testing.T, moto *ec2.Client) (images []string) {
	t.Helper()
	reply, err := moto.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{
		Filters: []types.Filter{{Name: aws.String("instance-state-name"), Values: []string{"running"}}},
	})
	require.NoError(t, err)
	for _, reservation := range reply.Reservations {
		for _, instance := range reservation.Instances {
			images = append(images, *instance.ImageId)
		}
	}
	return images
}

func TestTheExampleOnMoto(t *testing.T) {
	const example, before, after = "../../examples/fleet.yaml", "ami-12c6146b", "ami-03cf127a"
	r, _, moto := onMoto(t)
	r.Interlock(0, "apply", "-f", example, "--wait")
	assert.Equal(t, []string{before, before}, runningImages(t, moto))

	text, err := os.ReadFile(example)
	require.NoError(t, err)
	r.Expect(0, r.Try(strings.Replace(string(text), before, after, 1), "apply", "-f", "-", "--wait"))
	assert.Equal(t, []string{after, after}, runningImages(t, moto))

	cancelled := r.Status().Resources[0].ID
	_, err = moto.CancelSpotFleetRequests(t.Context(), &ec2.CancelSpotFleetRequestsInput{SpotFleetRequestIds: []string{cancelled}, TerminateInstances: aws.Bool(true)})
	require.NoError(t, err)
	r.Relaunched(cancelled)
	assert.Equal(t, []string{after, after}, runningImages(t, moto))

	r.Control(0, "destroy", "--yes")
	assert.Empty(t, runningImages(t, moto))
}

func TestEgressOnMoto(t *testing.T) {
	r, _, moto := onMoto(t)
	ctx := t.Context()
	subnets, err := moto.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{})
	require.NoError(t, err)
	r.Submit(r.Subnets(*subnets.Subnets[0].SubnetId, ""))
	r.Await(core.Waiting, core.NoRoute)

	gateway, err := moto.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{})
	require.NoError(t, err)
	tables, err := moto.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{})
	require.NoError(t, err)
	_, err = moto.CreateRoute(ctx, &ec2.CreateRouteInput{
		RouteTableId: tables.RouteTables[0].RouteTableId, DestinationCidrBlock: aws.String("0.0.0.0/0"), GatewayId: gateway.InternetGateway.InternetGatewayId,
	})
	require.NoError(t, err)
	assert.Contains(t, r.Control(0, "wait").Message, *gateway.InternetGateway.InternetGatewayId)
}

func TestEC2FleetOnMotoThroughTheTemporalCLI(t *testing.T) {
	const image = "ami-12c6146b"
	cli := testbed.Program(t, "temporal")
	r, d, moto := onMoto(t)
	_, err := moto.CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: aws.String("worker"), LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: aws.String(image), InstanceType: "c5.large"},
	})
	require.NoError(t, err)
	workflow := func(args ...string) string {
		args = slices.Concat([]string{"workflow"}, args, []string{"--address", "127.0.0.1:" + d.Port, "--workflow-id", r.ID})
		return r.Expect(0, rig.Execute(t, testbed.Env(t), "", cli, args...)).Stdout
	}

	workflow("start", "--type", "Fleet", "--task-queue", "interlock", "--input", string(r.Canonical(r.EC2Of("worker", "$Latest", 2).With("ready", "{egress: none}"))))
	r.Control(0, "wait")
	assert.Contains(t, workflow("query", "--name", "status"), `"phase":"Steady"`)
	assert.Equal(t, []string{image, image}, runningImages(t, moto))

	workflow("signal", "--name", "retry") // With no payload at all.
	workflow("signal", "--name", "destroy", "--input", `{"name": "render"}`)
	assert.Equal(t, core.Destroyed, r.Control(0, "wait").Reason)
	assert.Empty(t, runningImages(t, moto))
	assert.Contains(t, r.History(), "retry refused: the operation is not halted")
}
