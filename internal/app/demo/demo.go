// Package demo plays real incidents on the simulated cloud, through the real
// command line, and checks how they end against that cloud's own state.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/app/local"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/worker"
)

// timeLimit ends a demo that has gone wrong.
const timeLimit = 2 * time.Minute

type incident struct {
	name string
	play func(*stage, context.Context)
}

var incidents = []incident{
	{"fleet", (*stage).playFleet},
	{"roll", (*stage).playRoll},
	{"interruption", (*stage).playInterruption},
	{"scaledown", (*stage).playScaleDown},
	{"migration", (*stage).playMigration},
	{"deploy", (*stage).playDeploy},
	{"release", (*stage).playRelease},
}

// Play plays an incident, or with "" all of them, and returns the checks that passed.
func Play(ctx context.Context, name string, progress io.Writer) (passed []string, err error) {
	chosen := slices.DeleteFunc(slices.Clone(incidents), func(i incident) bool { return name != "" && name != i.name })
	// The first takes as long as the rest together, so those are played meanwhile and shown after it.
	var later bytes.Buffer
	var first, rest []string
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		first, err = playInTurn(ctx, chosen[:1], progress)
		return err
	})
	group.Go(func() (err error) {
		rest, err = playInTurn(ctx, chosen[1:], &later)
		return err
	})
	err = group.Wait()
	fmt.Fprint(progress, later.String())
	return append(first, rest...), err
}

func playInTurn(ctx context.Context, incidents []incident, progress io.Writer) (passed []string, err error) {
	for _, incident := range incidents {
		checks, err := play(ctx, incident.play, progress)
		if passed = append(passed, checks...); err != nil {
			return passed, err
		}
	}
	return passed, nil
}

// play gives an incident a cloud of its own.
func play(ctx context.Context, incident func(*stage, context.Context), progress io.Writer) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	cloud, err := sandbox.Start(ctx, sandbox.Options{
		Seed: 1, ReadLag: 50 * time.Millisecond, FleetTime: 200 * time.Millisecond, BootTime: 400 * time.Millisecond, CommandTime: 700 * time.Millisecond, StopTime: 700 * time.Millisecond,
	})
	if err != nil {
		return nil, err
	}
	defer cloud.Close()

	// The simulated cloud is quick, so the worker looks more often than it would at AWS.
	settings := config.DefaultSettings()
	settings.Poll.Active, settings.Poll.Idle = 100*time.Millisecond, 200*time.Millisecond
	settings.AWS = config.AWSSettings{RateShare: 100, ConsistencyWindow: time.Second}
	s := &stage{cloud: cloud, settings: settings, progress: progress}
	defer s.uninstall()
	incident(s, ctx)
	return s.passed, s.err
}

// stage is what an incident is played on. After its first error it does nothing,
// so that an incident reads as a story.
type stage struct {
	cloud *sandbox.Cloud
	// cluster is nil for an incident that has none.
	cluster kubernetes.Interface
	// specFile is the name under which the spec on stdin is shown.
	specFile string
	settings config.Settings
	progress io.Writer
	local    starter.Local
	passed   []string
	err      error
}

func (s *stage) say(text string) {
	if s.err == nil {
		fmt.Fprintf(s.progress, "\n── %s\n", text)
	}
}

// install starts Temporal and a worker with no memory of any earlier ones.
func (s *stage) install(ctx context.Context) {
	if s.err == nil {
		s.uninstall()
		s.local, s.err = local.ServeWith(ctx, starter.LocalOptions{Settings: s.settings}, worker.Options{AWS: s.cloud.Config(), KubernetesClient: s.cluster})
	}
}

func (s *stage) uninstall() {
	if s.local.Stop != nil {
		s.local.Stop()
	}
	s.local = starter.Local{}
}

// run types a command, with a spec on its stdin, and requires an exit code.
func (s *stage) run(ctx context.Context, wantExit int, command, spec string) {
	if s.err != nil {
		return
	}
	fmt.Fprintf(s.progress, "$ interlock %s\n", strings.Replace(command, "-f -", "-f "+s.specFile, 1))
	var result bytes.Buffer
	exit := starter.Run(ctx, starter.Options{
		Args: strings.Fields(command), Stdin: strings.NewReader(spec), Stdout: &result, Stderr: s.progress, Attach: &s.local,
	})
	// A status that is well says no more than the last line of progress.
	if exit != 0 {
		fmt.Fprint(s.progress, result.String())
	}
	if exit != wantExit {
		s.err = fmt.Errorf("`interlock %s` exited %d, not %d", command, exit, wantExit)
	}
}

// await waits for the cloud to come to some state.
func (s *stage) await(ctx context.Context, reached func() bool) {
	for s.err == nil && !reached() {
		time.Sleep(10 * time.Millisecond)
		s.err = ctx.Err()
	}
}

func (s *stage) check(claim string, holds bool) {
	switch {
	case s.err != nil:
	case holds:
		s.passed = append(s.passed, claim)
	default:
		s.err = errors.New("the simulated cloud does not bear this out: " + claim)
	}
}
