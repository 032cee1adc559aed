package cloud

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
)

func TestHowLongTrafficShifts(t *testing.T) {
	steps := &types.LinearConfiguration{StepPercent: new(30.0), StepBakeTimeInMinutes: new(int32(60))}
	for want, terms := range map[time.Duration]types.DeploymentConfiguration{
		0:                {Strategy: types.DeploymentStrategyBlueGreen},
		10 * time.Minute: {Strategy: types.DeploymentStrategyCanary},
		54 * time.Minute: {Strategy: types.DeploymentStrategyLinear},
		3 * time.Hour:    {Strategy: types.DeploymentStrategyLinear, LinearConfiguration: steps},
	} {
		assert.Equal(t, want, shiftTime(&terms))
	}
}
