package cloud

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestOnlyAReadGetsASecondTry(t *testing.T) {
	tests := map[string]struct {
		fault     sandbox.Fault
		wantHits  int
		wantError bool
	}{
		"a read that fails once":   {sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.FailBefore, Times: 1}, 1, false},
		"a read throttled once":    {sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Throttled, Times: 1}, 1, false},
		"a read that always fails": {sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.FailAfter}, 2, true},
		"a read that is denied":    {sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Denied}, 1, true},
		"a write with no reply":    {sandbox.Fault{Action: "SendCommand", Mode: sandbox.FailAfter}, 1, true},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			simulated, err := sandbox.Start(t.Context(), sandbox.Options{})
			require.NoError(t, err)
			t.Cleanup(simulated.Close)
			id := simulated.Instances(simulated.AddSpotFleet("ami-old", 1, nil))[0].ID
			region := NewAccount(simulated.Config(), Options{RateShare: 1}).Region(sandbox.Region)
			injected := simulated.Inject(test.fault)

			if sandbox.IsRead(test.fault.Action) {
				_, err = region.Instances(t.Context(), []string{id})
			} else {
				_, errs := region.Send(t.Context(), []string{id}, Script{Text: "finish", Timeout: time.Hour})
				err = errs[id]
			}
			assert.Equal(t, test.wantError, err != nil, "error: %v", err)
			assert.Equal(t, test.wantHits, injected.Hits())
		})
	}
}
