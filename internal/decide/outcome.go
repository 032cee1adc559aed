package decide

import (
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// Outcome says how a Drain operation stands, given its request, if it made one, and the report of its instance's drain.
func Outcome(spec config.Drain, made *model.Cause, report model.DrainReport) (model.Phase, model.Verdict) {
	phase, verdict := report.Phase, report.Verdict
	// Another operation's request may have taken its place.
	request, _ := report.Causes.Where(func(c model.Cause) bool { return made != nil && made.Same(c) }).Latest(model.CauseRequest)
	switch {
	case report.InstanceID == "":
		return model.Failed, said(model.DrainUnknown, "no drain of %s is on record", spec.InstanceID)
	case spec.Follow:
	case request.Outcome == model.DrainWithdrawn:
		return model.Failed, said(model.InService, "the drain of %s was taken back: %s", spec.InstanceID, request.Why)
	case request.Outcome == model.DrainEmptied:
		return model.Succeeded, said(model.Drained, nothingOnIt, spec.InstanceID)
	case phase == model.Steady && verdict.Reason == model.WorkLost:
		return model.Failed, verdict
	case phase == model.Steady:
		return model.Succeeded, said(model.Drained, "%s is empty, and stays out of service until it goes or you type `interlock abort %s`", spec.InstanceID, spec.ID())
	}
	return phase, verdict
}

// TakenBack judges whether an abort has done all that it can, and says what is left.
func TakenBack(instanceID string, report model.DrainReport, now time.Time) model.Verdict {
	live := report.Causes.Where(func(c model.Cause) bool { return c.Outcome == "" })
	switch due := live.Due(now); {
	case report.InstanceID == "":
		return model.Metf("no drain of %s is on record", instanceID)
	case report.Phase.Closed():
		return model.Metf("%s", report.Verdict.Message)
	case len(due) > 0:
		return model.Metf("the drain of %s goes on, for %s", instanceID, due)
	case report.Begun:
		return report.Verdict
	case len(live) > 0:
		return model.Metf("%s is in service until %s is due", instanceID, live)
	}
	return model.Metf("%s is in service", instanceID)
}

// Status is that of a drain which has no operation to give one.
func Status(id string, report model.DrainReport) model.Status {
	next := map[model.Phase]string{
		model.Waiting: "Goes on by itself.",
		model.Halted:  report.Verdict.Remedy + "\nTo answer it, type `interlock retry " + id + "`, or `override`, or `abort`.",
	}[report.Phase]
	status := model.NewStatus(model.Summary{
		ID: id, Kind: config.KindDrain, Phase: report.Phase, Reason: report.Verdict.Reason, Message: report.Verdict.Message, Since: report.Since,
	}, strings.TrimSpace(next))
	status.Step, status.Resources = string(report.Stage), append(status.Resources, report.Resources...)
	return status
}

// Trail adds such a drain to the audit trail, if any, of an earlier operation.
func Trail(earlier []model.Event, report model.DrainReport) []model.Event {
	events := slices.Clone(earlier)
	for _, c := range report.Causes {
		if len(earlier) == 0 || c.At.After(earlier[len(earlier)-1].At) {
			events = append(events, model.Event{Seq: len(events) + 1, At: c.At, Type: model.EventNoticed, Message: c.String()})
		}
	}
	last := model.Event{Seq: len(events) + 1, At: report.Since, Type: model.EventSettled, Reason: report.Verdict.Reason, Message: report.Verdict.Message, Evidence: report.Evidence}
	switch report.Phase {
	case model.Waiting:
		last.Type = model.EventWaiting
	case model.Halted:
		last.Type = model.EventHalted
	default:
		last.Phase = report.Phase
	}
	return append(events, last)
}
