package guarantees_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// migrator is a script that migrates on an instance which nobody has told it to drain.
type migrator struct {
	script
	id string
}

const (
	succeeded = `{"result":"succeeded"}`
	failed    = `{"result":"failed"}`
	notRun    = `{"result":"notRun"}`
)

func marker(attempt int) string { return fmt.Sprint("interlock migration ", attempt) }

func (s script) send(instance, comment string) {
	_, err := ssm.NewFromConfig(s.cloud.Config()).SendCommand(s.Context(), &ssm.SendCommandInput{
		DocumentName: aws.String("AWS-RunShellScript"), InstanceIds: []string{instance}, Comment: &comment,
	})
	require.NoError(s, err)
}

func (m migrator) write(attempt int, kind, value string) {
	_, err := ssm.NewFromConfig(m.cloud.Config()).PutParameter(m.Context(), &ssm.PutParameterInput{
		Name:  aws.String(fmt.Sprintf("/interlock/migrations/prod/schema/%06d-%s", attempt, kind)),
		Value: &value, Type: types.ParameterTypeString, Overwrite: aws.Bool(true),
	})
	require.NoError(m, err)
}

func (m migrator) claim(attempt int, version string, dryRun bool) {
	m.write(attempt, "claim", fmt.Sprintf(`{"marker":%q,"version":%q,"dryRun":%t}`, marker(attempt), version, dryRun))
}

func (m migrator) run(attempt int, version string) {
	m.claim(attempt, version, false)
	m.send(m.id, marker(attempt))
}

func (m migrator) endAs(result sandbox.Result) {
	m.cloud.OnCommand(func(sandbox.Command) sandbox.Result { return result })
}

func (m migrator) snapshot() {
	_, err := m.ec2.CreateSnapshot(m.Context(), &ec2.CreateSnapshotInput{VolumeId: aws.String(sandbox.RootVolume(m.id))})
	require.NoError(m, err)
}

func TestEachMigrationCheckerFailsOnABadHistory(t *testing.T) {
	for _, test := range []struct {
		name, broken, detail string
		play                 func(migrator)
	}{
		{"a careful migration", "", "", func(m migrator) {
			m.cloud.SetVolume(m.id, "vol-data", "attaching")
			m.send(m.id, "interlock probe 1")
			m.cloud.SetVolume(m.id, "vol-data", "attached")
			m.claim(1, "42", true)
			m.send(m.id, marker(1))
			m.write(1, "outcome", succeeded)
			m.snapshot()
			m.claim(2, "42", false)
			m.write(2, "outcome", notRun)
			m.run(3, "42")
			m.write(3, "outcome", succeeded)
			m.run(4, "43")
		}},
		{"retrying a failure", "", "", func(m migrator) {
			m.endAs(sandbox.Result{ExitCode: 1})
			m.run(1, "42")
			m.write(1, "outcome", failed)
			m.run(2, "42")
		}},
		{"going on a person's word", "", "", func(m migrator) {
			m.run(1, "42")
			m.write(1, "outcome", `{"result":"notRun","by":"ada"}`)
			m.endAs(sandbox.Result{Hold: true})
			m.run(2, "42")
			m.write(2, "outcome", `{"result":"succeeded","by":"ada"}`)
			m.run(3, "43")
		}},
		{"sending twice", "Once", "sent twice", func(m migrator) {
			m.run(1, "42")
			m.send(m.id, marker(1))
		}},
		{"claiming afterwards", "Once", "no claim", func(m migrator) {
			m.send(m.id, marker(1))
			m.claim(1, "42", false)
		}},
		{"running two versions at once", "Once", "ran", func(m migrator) {
			m.endAs(sandbox.Result{Hold: true})
			m.run(1, "42")
			m.run(2, "43")
		}},
		{"repeating a success", "Once", "after it had succeeded", func(m migrator) {
			m.run(1, "42")
			m.write(1, "outcome", failed)
			m.run(2, "42")
		}},
		{"repeating a success that came after an override", "Once", "after it had succeeded", func(m migrator) {
			m.claim(1, "42", false)
			m.write(1, "outcome", `{"result":"notRun","by":"ada"}`)
			m.run(2, "42")
			m.run(3, "42")
		}},
		{"overwriting a claim", "Once", "overwritten", func(m migrator) {
			m.claim(1, "42", false)
			m.claim(1, "43", false)
		}},
		{"indexing a run under another version", "Once", "another version", func(m migrator) {
			m.claim(1, "42", false)
			_, err := ssm.NewFromConfig(m.cloud.Config()).PutParameter(m.Context(), &ssm.PutParameterInput{
				Name: aws.String("/interlock/migrations/prod/schema/index/0"), Value: aws.String(`{"versions":"AAAA"}`), Type: types.ParameterTypeString,
			})
			require.NoError(m, err)
		}},
		{"writing nonsense", "Once", "no entry", func(m migrator) { m.write(1, "outcome", `{"result":"fine"}`) }},
		{"calling a failure a success", "Once", "no Success invocation", func(m migrator) {
			m.endAs(sandbox.Result{ExitCode: 1})
			m.run(1, "42")
			m.write(1, "outcome", succeeded)
		}},
		{"trusting the command's own status", "Once", "no Success invocation", func(m migrator) {
			m.endAs(sandbox.Result{NoInvocation: true})
			m.run(1, "42")
			m.write(1, "outcome", succeeded)
		}},
		{"denying a run", "Once", "that was sent", func(m migrator) {
			m.run(1, "42")
			m.write(1, "outcome", notRun)
		}},
		{"sending what was given up", "Once", "recorded as not run", func(m migrator) {
			m.claim(1, "42", false)
			m.write(1, "outcome", notRun)
			m.send(m.id, marker(1))
		}},
		{"not waiting for the checks", "Ready", "its checks", func(m migrator) {
			m.cloud.SetImage(m.cloud.Instance(m.id).Image, sandbox.Image{Impaired: true})
			m.cloud.EditInstance(m.id, func(i *sandbox.Instance) { i.Checked = false })
			m.run(1, "42")
		}},
		{"not waiting for a volume", "Ready", "vol-data was attaching", func(m migrator) {
			m.cloud.SetVolume(m.id, "vol-data", "attaching")
			m.run(1, "42")
		}},
		{"not waiting for a snapshot", "Ready", "was pending", func(m migrator) {
			m.cloud.OnSnapshot(func(sandbox.Snapshot) string { return "pending" })
			m.snapshot()
			m.run(1, "42")
		}},
		{"going on after a snapshot has failed", "Ready", "was error", func(m migrator) {
			m.cloud.OnSnapshot(func(sandbox.Snapshot) string { return "error" })
			m.snapshot()
			m.run(1, "42")
		}},
		{"overlooking checks that fail", "Ready", "its checks", func(m migrator) {
			m.cloud.Impair(m.id, true)
			m.run(1, "42")
		}},
		{"writing outside the ledger", "Owned", "/theirs", func(m migrator) {
			_, err := ssm.NewFromConfig(m.cloud.Config()).PutParameter(m.Context(), &ssm.PutParameterInput{
				Name: aws.String("/theirs"), Value: aws.String("x"), Type: types.ParameterTypeString,
			})
			require.NoError(m, err)
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScript(t)
			test.play(migrator{s, s.cloud.AddInstance(sandbox.Instance{})})
			s.expect(test.broken, test.detail)
		})
	}
}

func TestProbesAndMigrationsAreNoDrains(t *testing.T) {
	for name, send := range map[string]func(m migrator, attempt int){
		"probe":     func(m migrator, _ int) { m.send(m.id, "interlock probe 1") },
		"migration": func(m migrator, attempt int) { m.run(attempt, fmt.Sprint(attempt)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			a, b := s.replaced(s.launch("ami-old", sandbox.PublicSubnet))
			send(migrator{s, a}, 1)
			send(migrator{s, b}, 2)
			s.expect("", "")
			s.terminate(a)
			s.expect("Proven", "before its commands")
		})
	}
}
