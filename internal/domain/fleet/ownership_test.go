package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestOnlyAFleetThatNobodyElseManagesIsAdoptable(t *testing.T) {
	for name, test := range map[string]struct {
		fleet *observed.Fleet
		want  core.State
	}{
		"untagged":            {&observed.Fleet{State: "active"}, core.Met},
		"ours already":        {&observed.Fleet{State: "active", Tags: map[string]string{observed.TagOwner: "default", observed.TagName: ours.Name}}, core.Met},
		"with instances left": {&observed.Fleet{State: "cancelled_running"}, core.Met},
		"not listed":          {nil, core.Pending},
		"another owner's":     {&observed.Fleet{State: "active", Tags: map[string]string{observed.TagOwner: "staging"}}, core.Blocked},
		"another name's":      {&observed.Fleet{State: "active", Tags: map[string]string{observed.TagName: "comp"}}, core.Blocked},
		"a one-time request":  {&observed.Fleet{State: "active", Type: "request"}, core.Blocked},
		"ended":               {&observed.Fleet{State: "cancelled"}, core.Blocked},
	} {
		assert.Equal(t, test.want, Adoptable(ours, test.fleet, "default").State, name)
	}
}

func TestTemplatesAreUnusedOnlyOnceTheirFleetIsSeenToHaveEnded(t *testing.T) {
	former := Former{Member: Member{ID: ours.ID}, Ended: Retired}
	for state, want := range map[observed.FleetState]core.State{"cancelled_running": core.Met, "active": core.Stale, "something_new": core.Stale} {
		_, verdict := Unused(former, []observed.Fleet{{ID: ours.ID, State: state}})
		assert.Equal(t, want, verdict.State, state)
	}
	_, verdict := Unused(former, nil)
	assert.Equal(t, core.Blocked, verdict.State, "not listed")
}

func TestNoFleetIsLaunchedBesideALiveOneOfItsName(t *testing.T) {
	for state, want := range map[observed.FleetState]core.State{"active": core.Blocked, "submitted": core.Blocked, "cancelled_running": core.Met} {
		stranger := observed.Fleet{ID: "sfr-2", State: state, Tags: map[string]string{observed.TagOwner: "default", observed.TagName: ours.Name}}
		assert.Equal(t, want, Unrecorded(ours.FleetName, Others(ours.FleetName, Record{}, []observed.Fleet{stranger}, "default")).State, state)
	}
}
