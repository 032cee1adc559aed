package upgrade

import (
	"testing"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// TestRecordHistories plays through every verb, halt and control, and replays what that left.
func TestRecordHistories(t *testing.T) {
	t.Parallel()
	for name, play := range map[string]func(*rig.Rig){
		"spot-fleet":  rig.Journeys["SpotFleet"],
		"ec2-fleet":   rig.Journeys["EC2Fleet"],
		"farm":        rig.Journeys["Farm"],
		"trouble":     playTrouble,
		"drain":       rig.Journeys["Drain"],
		"hook":        rig.Journeys["Hook"],
		"migration":   playMigrations,
		"late-run":    playOvertakenMigration,
		"deploy":      playDeploys,
		"notices":     playNotices,
		"reports":     playReports,
		"launch":      playLaunchHook,
		"joins":       playLateJoins,
		"busy":        playBusyInstance,
		"recall":      playRecall,
		"mended":      playMendedCommands,
		"overrides":   playOverrides,
		"budget":      playBudget,
		"halted-hook": playHaltedHook,
		"maintenance": playMaintenance,
		"restart":     playRestart,
		"lost-worker": playLostWorker,
		"mid-write":   playAbortMidWrite,
		"host-back":   playHostTakenBack,
		"claim":       playClaim,
		"ready": func(r *rig.Rig) {
			r.Start("other-"+r.Region, "Ready", r.Canonical(r.Subnets(sandbox.PrivateSubnet, "{timeout: 300ms}")))
			r.Interlock(rig.ExitHalted, "wait", "other-"+r.Region)
			r.Control(rig.ExitHalted, "retry")
			r.Control(0, "override", "--proof", "Egress", "--reason", "there is a proxy")
			r.Apply(rig.ExitHalted, r.Subnets(sandbox.PrivateSubnet, "{timeout: 300ms}"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			play(r)
			r.ReplayHistories(name)
		})
	}
}

func playTrouble(r *rig.Rig) {
	r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.FailAfter, Times: 1})
	lost := r.Serving(r.Spot(rig.OldImage, 2)).ID
	r.Cloud.CancelFleet(lost, true)
	r.Relaunched(lost)
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Limited: true, Limit: 1})
	r.Apply(rig.ExitHalted, r.Spot(rig.NewImage, 2).With("ready", "{timeout: 1s}"))
	r.FailCommands()
	r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 0))
	r.Control(rig.ExitHalted, "retry")
	commands := r.Cloud.Commands()
	r.Terms.Waived = []string{commands[len(commands)-1].InstanceID}
	r.Control(rig.ExitHalted, "override", "--proof", "Drained", "--reason", "it runs nothing")
	r.Control(rig.ExitFailed, "abort")
	r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 0))
}

func playNotices(r *rig.Rig) {
	r.Settings.Drain.Timeout = config.Duration(time.Second)
	lost, later := r.Listening().Managed(sandbox.Instance{}), r.Managed(sandbox.Instance{})
	r.Host(lost, sandbox.Task{})
	r.Cloud.Enqueue("not JSON", sandbox.Maintenance(r.Region, "reboot", "upcoming", time.Now(), time.Now().AddDate(0, 0, 14), time.Time{}, later))
	r.Warn(2*time.Minute, lost)
	r.AwaitDrain(later, core.Waiting, core.Scheduled)
	r.AwaitDrain(lost, core.Halted, core.TasksRemain)
	r.Control(rig.ExitHalted, "retry")
	r.InterruptInPlainSight(lost)
	r.Await(core.Failed, core.WorkLost)
}
