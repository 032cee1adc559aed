package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
)

func TestAPodIsDeletedOnlyWhenItsDeadlineLeavesNoChoice(t *testing.T) {
	const grace = 30 * time.Second
	in := func(left time.Duration) model.Cause {
		return model.Cause{Kind: model.CauseSpot, Admitted: true, Deadline: now.Add(left)}
	}
	late := in(grace + deletionMargin)
	unadmitted, maintenance := late, late
	unadmitted.Admitted, maintenance.Kind = false, model.CauseMaintenance
	refused := model.Pod{Grace: grace, Refusal: "a budget"}
	for name, test := range map[string]struct {
		cause model.Cause
		pod   model.Pod
		open  bool
		want  string
	}{
		"refused, and late":       {cause: late, pod: refused, want: "delete"},
		"annotated, and late":     {cause: late, pod: model.Pod{Grace: grace, DoNotDisrupt: "true"}, want: "delete"},
		"late, but never refused": {cause: late, pod: model.Pod{Grace: grace}, want: "evict"},
		"a second to spare":       {cause: in(grace + deletionMargin + time.Second), pod: refused, want: "evict"},
		"voluntary":               {cause: cause, pod: refused, want: "evict"},
		"not known to be ours":    {cause: unadmitted, pod: refused, want: "evict"},
		"a window yet to open":    {cause: maintenance, pod: refused, want: "evict"},
		"a node that is open":     {cause: late, pod: refused, open: true},
		"a DaemonSet's":           {cause: late, pod: model.Pod{Stays: true, DoNotDisrupt: "true"}},
		"annotated":               {cause: cause, pod: model.Pod{DoNotDisrupt: "true"}},
		"annotated for a while":   {cause: cause, pod: model.Pod{DoNotDisrupt: "1h", Started: now.Add(-time.Minute)}},
		"past that while":         {cause: cause, pod: model.Pod{DoNotDisrupt: "1h", Started: now.Add(-time.Hour)}, want: "evict"},
		"tolerant, and come back": {cause: cause, pod: model.Pod{Tolerant: true, Created: now}},
	} {
		node := &model.Node{Closed: !test.open, Mark: &model.NodeMark{Since: now.Add(-time.Minute)}, Pods: []model.Pod{test.pod}}
		step := Evacuate(model.Subject{Causes: model.Causes{test.cause}}, node, now)
		assert.Equal(t, test.want == "evict", len(step.Evict) == 1, name)
		assert.Equal(t, test.want == "delete", len(step.Delete) == 1, name)
		assert.Equal(t, test.want == "delete", len(step.Unsaved) == 1, name)
		assert.Equal(t, test.pod.Stays, step.Passed(), name)
	}
}

func TestALaggingReadNeverTakesAnInstanceBackInTime(t *testing.T) {
	later := now.Add(time.Hour)
	lives := []model.Life{{}, {State: "running", Launched: now}, {State: "stopping", Launched: now}, {State: "stopped", Launched: now}, {State: "running", Launched: later}, {State: "terminated", Launched: later}}
	for i, a := range lives {
		for j, b := range lives {
			assert.Equal(t, i > j, a.After(b), "%v after %v", a, b)
		}
	}
}
