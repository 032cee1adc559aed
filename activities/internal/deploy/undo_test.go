package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestNoWayBackIsFoundWithAReadMissing(t *testing.T) {
	s := newServiceScene(t)
	first := s.view().Primary().TaskDefinition
	s.run(s.register(`"container": "app", "image": "app:2"`))
	require.Len(t, s.view().Deployments, 1, "only the history tells of the first revision")

	request := deploy.UndoRequest{ServiceName: api}
	for _, read := range []string{
		"DescribeServices", "ListServiceDeployments", "DescribeServiceDeployments", "DescribeServiceRevisions", "DescribeTaskDefinition",
	} {
		for _, mode := range []sandbox.Mode{sandbox.Denied, sandbox.Empty, sandbox.FailBefore} {
			fault := s.cloud.Inject(sandbox.Fault{Action: read, Mode: mode})
			_, err := s.FindWayBack(t.Context(), request)
			require.Error(t, err, "%s %s", read, mode)
			fault.Remove()
		}
	}
	way, err := s.FindWayBack(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, first, way.To)
}
