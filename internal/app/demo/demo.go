// Package demo plays real incidents on the simulated cloud, through the real
// command line, and checks how they end against that cloud's own state.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/app/local"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/worker"
)

// timeLimit ends an incident that has gone wrong. It leaves room for a busy machine, which is several times slower.
const timeLimit = 5 * time.Minute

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
func Play(ctx context.Context, name string, verbose bool, progress io.Writer) (passed []string, err error) {
	chosen := slices.DeleteFunc(slices.Clone(incidents), func(i incident) bool { return name != "" && name != i.name })
	// The first takes as long as the rest together, so those are played meanwhile and shown after it.
	var later bytes.Buffer
	var first, rest []string
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		first, err = playInTurn(ctx, chosen[:1], audience{progress, verbose})
		return err
	})
	group.Go(func() (err error) {
		rest, err = playInTurn(ctx, chosen[1:], audience{&later, verbose})
		return err
	})
	err = group.Wait()
	fmt.Fprint(progress, later.String())
	return append(first, rest...), err
}

// audience is where an incident is shown. Unless it is verbose, it sees only the last line of each command's progress.
type audience struct {
	progress io.Writer
	verbose  bool
}

func playInTurn(ctx context.Context, incidents []incident, to audience) (passed []string, err error) {
	for _, incident := range incidents {
		checks, err := play(ctx, incident.play, to)
		if passed = append(passed, checks...); err != nil {
			return passed, err
		}
	}
	return passed, nil
}

// play gives an incident a cloud of its own.
func play(ctx context.Context, incident func(*stage, context.Context), to audience) ([]string, error) {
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
	s := &stage{cloud: cloud, settings: settings, audience: to}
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
	audience
	local  starter.Local
	passed []string
	err    error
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
	var result, steps bytes.Buffer
	options := starter.Options{Args: strings.Fields(command), Stdin: strings.NewReader(spec), Stdout: &result, Stderr: &steps, Attach: &s.local}
	if s.verbose {
		options.Stderr = s.progress
	}
	exit := starter.Run(ctx, options)
	switch {
	case exit != wantExit:
		fmt.Fprint(s.progress, steps.String(), result.String())
		s.err = fmt.Errorf("`interlock %s` exited %d, not %d", command, exit, wantExit)
	case !s.verbose:
		fmt.Fprintln(s.progress, lastStep(steps.String(), result.String()))
	// A status that is well says no more than the last line of progress.
	case exit != 0:
		fmt.Fprint(s.progress, result.String())
	}
}

var stepLine = regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d (.*)$`)

// lastStep returns the last event of a command's progress, or else the first line of its result.
func lastStep(progress, result string) string {
	const longest = 200
	line, _, _ := strings.Cut(result, "\n")
	if steps := stepLine.FindAllStringSubmatch(progress, -1); len(steps) > 0 {
		line = steps[len(steps)-1][1]
	}
	return "  " + core.Clip(line, longest)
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
