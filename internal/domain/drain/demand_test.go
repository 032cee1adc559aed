package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestNotBusyNeedsAFreshWord(t *testing.T) {
	farm := config.Demand{DemandSource: config.DemandSource{URL: "http://farm"}, Max: 10}.WithDefaults("render")
	in := running(Cause{Kind: CauseFleet, Demand: &farm.DemandSource})
	nobody := map[string]bool{}
	for name, test := range map[string]struct {
		reading  observed.DemandReading
		graceful bool
		want     core.Reason
	}{
		"another is busy":          {observed.DemandReading{At: now, UnderWay: true, Busy: map[string]bool{"i-2": true}}, false, ""},
		"no work":                  {observed.DemandReading{At: now}, false, ""},
		"left to the commands":     {observed.DemandReading{At: now, UnderWay: true}, true, ""},
		"work that is anybody's":   {observed.DemandReading{At: now, UnderWay: true}, false, core.InstanceBusy},
		"busy":                     {observed.DemandReading{At: now, Busy: map[string]bool{"i-1": true}}, true, core.InstanceBusy},
		"from before the wait":     {observed.DemandReading{At: now.Add(-2 * time.Minute), Busy: nobody}, true, core.DemandStale},
		"from the far future":      {observed.DemandReading{At: now.Add(time.Hour), Busy: nobody}, true, core.DemandStale},
		"no reading":               {observed.DemandReading{}, true, core.DemandStale},
		"a figure that is no work": {observed.DemandReading{At: now, Work: -1, Busy: nobody}, true, core.DemandUnavailable},
	} {
		result := NotBusy(in, test.reading, test.graceful, now.Add(-time.Minute), now)
		assert.Equal(t, test.want, result.Verdict.Reason, name)
		assert.Equal(t, test.want == "", result.Passed(), name)
	}
}
