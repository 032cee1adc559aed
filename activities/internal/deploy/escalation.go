package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/observed"
)

// scriptOverhead is how long a script may take, apart from waiting for containers.
const scriptOverhead = 2 * time.Minute

// ClearStuckTasks proves again that tasks are stuck, and uses one step on them.
func (a *Activities) ClearStuckTasks(ctx context.Context, request deploy.EscalationRequest) (used deploy.EscalationResult, err error) {
	region := a.Account.Region(request.Region)
	cluster := region.Cluster(request.Cluster)
	view, err := region.View(ctx, request.ServiceName)
	if err != nil {
		return used, err
	}
	protected, err := cluster.Protection(ctx, request.Tasks)
	if err != nil {
		return used, err
	}
	tasks, evidence, err := deploy.Clearable(request, view, protected)
	if err != nil {
		return used, err
	}
	ctx, err = a.BeginDisruption(ctx)
	if err != nil {
		return used, err
	}
	var stopped map[string]bool
	if request.Step == config.StepStopTask {
		stopped, err = stopTasks(ctx, cluster, tasks)
	} else {
		used.Commands, err = sendScripts(ctx, region, request.Step, tasks)
	}
	var done []deploy.StuckTask
	for _, task := range tasks {
		if _, scripted := used.Commands[task.InstanceID]; scripted || stopped[task.ARN] {
			done = append(done, task)
		} else {
			used.Left = append(used.Left, task.ARN)
		}
	}
	// An error would keep what was done out of the audit log. If it lasts, the step meets it again with the tasks that are left.
	if len(done) == 0 {
		return used, err
	}
	used.Evidence = evidence
	used.Message = fmt.Sprintf("%s for %s: %s", request.Step, core.Count(len(done), "stuck task"), deploy.TaskNames(done))
	used.Message += describeSent(used.Commands)
	return used, nil
}

// stopTasks returns the ARNs of the tasks that it stopped before any error.
func stopTasks(ctx context.Context, cluster *cloud.Cluster, tasks []deploy.StuckTask) (map[string]bool, error) {
	stopped := map[string]bool{}
	for _, task := range tasks {
		if err := cluster.StopTask(ctx, task.ARN); err != nil {
			return stopped, err
		}
		stopped[task.ARN] = true
	}
	return stopped, nil
}

// EscalateV1 is the name that ClearStuckTasks has in the runs that the first release began. Those follow no script.
func (a *Activities) EscalateV1(ctx context.Context, request deploy.EscalationRequest) (deploy.EscalationResult, error) {
	used, err := a.ClearStuckTasks(ctx, request)
	used.Commands = nil
	return used, err
}

// sendScripts sends a step's script to each host. It returns the commands' ids by instance, with "" for one that SSM cannot reach.
// With an error, it returns those that it had sent by then.
func sendScripts(ctx context.Context, region *cloud.Region, step config.EscalationStep, tasks []deploy.StuckTask) (map[string]string, error) {
	kills := map[string]script.Kill{}
	for _, task := range tasks {
		kill := kills[task.InstanceID]
		kills[task.InstanceID] = script.Kill{Tasks: append(kill.Tasks, task.ARN), Grace: max(kill.Grace, task.StopTimeout)}
	}
	return sendToHosts(ctx, region, slices.Sorted(maps.Keys(kills)), func(id string, windows bool) cloud.Script {
		if step == config.StepKillContainers {
			return cloud.Script{Text: script.KillContainers(kills[id], windows), Timeout: kills[id].Grace + scriptOverhead, Marker: "interlock kill " + id}
		}
		return cloud.Script{Text: script.RestartAgent(windows), Timeout: scriptOverhead, Marker: "interlock restart " + id}
	})
}

func sendToHosts(ctx context.Context, region *cloud.Region, ids []string, scriptFor func(id string, windows bool) cloud.Script) (map[string]string, error) {
	instances, err := region.Instances(ctx, ids)
	if err != nil {
		return nil, err
	}
	commands := map[string]string{}
	for _, id := range ids {
		command := scriptFor(id, instances[id].Windows)
		command.Windows = instances[id].Windows
		commandID, err := region.SendDocument(ctx, []string{id}, command.Document(), command.Marker)
		if err != nil && !cloud.IsUnreachable(err) {
			return commands, err
		}
		commands[id] = commandID
	}
	return commands, nil
}

func describeSent(commands map[string]string) (words string) {
	var sent, unreached []string
	for _, id := range slices.Sorted(maps.Keys(commands)) {
		if commands[id] == "" {
			unreached = append(unreached, id)
		} else {
			sent = append(sent, commands[id]+" to "+id)
		}
	}
	if len(sent) > 0 {
		words += "; sent as SSM command " + core.Some(sent)
	}
	if len(unreached) > 0 {
		words += "; but SSM cannot reach " + core.Some(unreached)
	}
	return words
}

// readScripts finds out how the scripts of steps have gone, by command id.
func readScripts(ctx context.Context, region *cloud.Region, sent []deploy.SentScript) (map[string]deploy.ScriptResult, error) {
	results := map[string]deploy.ScriptResult{}
	for _, command := range sent {
		invocation, err := region.Invocation(ctx, command.CommandID, command.InstanceID)
		if err != nil {
			return nil, err
		}
		results[command.CommandID] = deploy.ScriptResultOf(invocation)
	}
	return results, nil
}

// ReadStopTimeouts asks hosts for their ECS_CONTAINER_STOP_TIMEOUT, which no call to ECS shows.
// It returns each by instance id, with 0 for a host that does not answer.
func (a *Activities) ReadStopTimeouts(ctx context.Context, request deploy.HostsRequest) (map[string]time.Duration, error) {
	const timeout = time.Minute
	region := a.Account.Region(request.Region)
	commands, err := sendToHosts(ctx, region, request.InstanceIDs, func(id string, windows bool) cloud.Script {
		return cloud.Script{Text: script.StopTimeout(windows), Timeout: timeout, Marker: "interlock read " + id}
	})
	if err != nil {
		return nil, err
	}
	timeouts, deadline := map[string]time.Duration{}, time.Now().Add(timeout)
	for id, commandID := range commands {
		timeouts[id], err = a.awaitStopTimeout(ctx, region, deploy.SentScript{CommandID: commandID, InstanceID: id}, deadline)
		if err != nil {
			return nil, err
		}
	}
	return timeouts, nil
}

func (a *Activities) awaitStopTimeout(ctx context.Context, region *cloud.Region, sent deploy.SentScript, deadline time.Time) (time.Duration, error) {
	if sent.CommandID == "" {
		return 0, nil
	}
	for {
		invocation, err := region.Invocation(ctx, sent.CommandID, sent.InstanceID)
		switch {
		case err != nil:
			return 0, err
		case invocation != nil && invocation.Succeeded():
			printed := cmp.Or(strings.TrimSpace(invocation.Stdout), observed.DefaultStopTimeout.String())
			timeout, _ := time.ParseDuration(printed) // Anything else is no answer.
			return max(timeout, 0), nil
		case invocation != nil && invocation.Ended(), time.Now().After(deadline):
			return 0, nil
		}
		err = poll.Sleep(ctx, a.Settings.Poll.Active)
		if err != nil {
			return 0, err
		}
	}
}
