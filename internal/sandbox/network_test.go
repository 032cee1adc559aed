package sandbox_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestAGatewayKeepsItsCreationTime(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	before := time.Now()
	cloud.SetGateway("nat-1", "pending")
	after := time.Now()
	cloud.SetGateway("nat-1", "available")
	reply, err := client.DescribeNatGateways(t.Context(), &ec2.DescribeNatGatewaysInput{})
	require.NoError(t, err)
	assert.WithinRange(t, *reply.NatGateways[0].CreateTime, before, after)
}
