package decide

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

func TestOnlyAFleetThatNobodyElseManagesIsAdoptable(t *testing.T) {
	for name, test := range map[string]struct {
		fleet *model.Fleet
		want  model.State
	}{
		"untagged":            {&model.Fleet{State: "active"}, model.Met},
		"ours already":        {&model.Fleet{State: "active", Tags: map[string]string{model.TagOwner: "default", model.TagName: ours.Name}}, model.Met},
		"with instances left": {&model.Fleet{State: "cancelled_running"}, model.Met},
		"not listed":          {nil, model.Pending},
		"another owner's":     {&model.Fleet{State: "active", Tags: map[string]string{model.TagOwner: "staging"}}, model.Blocked},
		"another name's":      {&model.Fleet{State: "active", Tags: map[string]string{model.TagName: "comp"}}, model.Blocked},
		"a one-time request":  {&model.Fleet{State: "active", Type: "request"}, model.Blocked},
		"ended":               {&model.Fleet{State: "cancelled"}, model.Blocked},
	} {
		assert.Equal(t, test.want, Adoptable(ours, test.fleet, "default").State, name)
	}
}

func TestANoticeIsActedOnOnlyForAnInstanceOfOurs(t *testing.T) {
	settings := config.DefaultSettings()
	ownedBy := func(owner string) *model.Fleet { return &model.Fleet{Tags: map[string]string{model.TagOwner: owner}} }
	managed := func(value string) map[string]string {
		return map[string]string{settings.Interruptions.ManagedTags[0]: value}
	}
	for name, test := range map[string]struct {
		instance model.Instance
		fleet    *model.Fleet
		want     bool
	}{
		"in our fleet":          {model.Instance{FleetID: ours.ID}, ownedBy(settings.Owner), true},
		"tagged as managed":     {model.Instance{Tags: managed("true")}, nil, true},
		"in another's fleet":    {model.Instance{FleetID: ours.ID}, ownedBy("staging"), false},
		"in a fleet not listed": {model.Instance{FleetID: ours.ID}, nil, false},
		"tagged as not managed": {model.Instance{Tags: managed("False")}, nil, false},
		"nobody's":              {model.Instance{}, nil, false},
	} {
		result := Admit(model.Subject{Causes: model.Causes{{Kind: model.CauseSpot, At: now}}}, Host{Instance: &test.instance, Fleet: test.fleet}, settings)
		assert.Equal(t, test.want, len(result.Rulings) == 1 && result.Rulings[0].Admit, name)
	}
}

func TestTemplatesAreUnusedOnlyOnceTheirFleetIsSeenToHaveEnded(t *testing.T) {
	former := model.Former{Member: model.Member{ID: ours.ID}, Ended: model.Retired}
	for state, want := range map[model.FleetState]model.State{"cancelled_running": model.Met, "active": model.Moot, "something_new": model.Moot} {
		_, verdict := Unused(former, []model.Fleet{{ID: ours.ID, State: state}})
		assert.Equal(t, want, verdict.State, state)
	}
	_, verdict := Unused(former, nil)
	assert.Equal(t, model.Blocked, verdict.State, "not listed")
}

func TestNoFleetIsLaunchedBesideALiveOneOfItsName(t *testing.T) {
	for state, want := range map[model.FleetState]model.State{"active": model.Blocked, "submitted": model.Blocked, "cancelled_running": model.Met} {
		stranger := model.Fleet{ID: "sfr-2", State: state, Tags: map[string]string{model.TagOwner: "default", model.TagName: ours.Name}}
		assert.Equal(t, want, Unrecorded(ours.FleetName, Others(ours.FleetName, model.FleetRecord{}, []model.Fleet{stranger}, "default")).State, state)
	}
}
