package roll

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// withNoRefreshes answers the one read that moto lacks, by saying that there is nothing to list.
func withNoRefreshes(t *testing.T, motoURL string) string {
	t.Helper()
	target, err := url.Parse(motoURL)
	require.NoError(t, err)
	moto := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, true) // It puts the body back.
		if !strings.Contains(string(request), "Action=DescribeInstanceRefreshes") {
			moto.ServeHTTP(w, r)
			return
		}
		_, _ = w.Write([]byte("<Response><DescribeInstanceRefreshesResult><InstanceRefreshes/></DescribeInstanceRefreshesResult></Response>"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// moto has no LaunchInstances, so the group has a launch configuration. The worker is killed once.
func TestARollOnMoto(t *testing.T) {
	r := rig.NewIdle(t)
	account := r.Cloud.Config()
	account.BaseEndpoint = aws.String(withNoRefreshes(t, testbed.Moto(t)))
	r.Region = account.Region
	groups, ctx := autoscaling.NewFromConfig(account), t.Context()
	_, err := groups.CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: aws.String("march"), ImageId: aws.String("ami-12c6146b"), InstanceType: aws.String("c5.large"),
	})
	require.NoError(t, err)
	_, err = groups.CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: aws.String(rig.Group), LaunchConfigurationName: aws.String("march"),
		MinSize: aws.Int32(2), MaxSize: aws.Int32(2), DesiredCapacity: aws.Int32(2), AvailabilityZones: in(a),
	})
	require.NoError(t, err)
	describe := func() (ids []string, desired, most, tags int) {
		reply, err := groups.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{})
		require.NoError(t, err)
		group := reply.AutoScalingGroups[0]
		for _, instance := range group.Instances {
			ids = append(ids, *instance.InstanceId)
		}
		return ids, int(*group.DesiredCapacity), int(*group.MaxSize), len(group.Tags)
	}
	old, _, _, _ := describe()

	dev := r.UseDev("AWS_ENDPOINT_URL=" + *account.BaseEndpoint)
	r.Submit(r.Roll().With("which", "all"))
	r.Eventually("the surge", func() bool { return strings.Contains(r.History(), "had workers launch") })
	dev.Kill()
	dev.Start(r)
	assert.Equal(t, "replaced 2 instances in 1 zone", awaitSuccess(r).Message)

	ids, desired, most, tags := describe()
	assert.Equal(t, []int{2, 2, 2, 0}, []int{len(ids), desired, most, tags})
	assert.NotContains(t, ids, old[0])
	assert.NotContains(t, ids, old[1])
}
