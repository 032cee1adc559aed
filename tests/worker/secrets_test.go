package worker

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const password = "correct-horse-battery"

var userData = base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\nlogin " + password))

func withUserData(r *rig.Rig, image string) rig.Spec {
	return r.SpotOf(fmt.Sprintf("LaunchSpecifications: [{ImageId: %s, InstanceType: c5.large, UserData: %q}]", image, userData), 1).With("drain", "")
}

// stored is all that Temporal has of the rig's workflows, as its database does.
func stored(r *rig.Rig) string {
	var all strings.Builder
	for _, history := range r.Histories() {
		raw, err := proto.Marshal(history)
		require.NoError(r, err)
		all.Write(raw)
	}
	return all.String()
}

func assertNoSecret(t *testing.T, where, text string) {
	t.Helper()
	require.NotEmpty(t, text, where)
	assert.False(t, strings.Contains(text, password) || strings.Contains(text, userData), "a secret is in %s", where)
}

func TestSecretsAreNotShown(t *testing.T) {
	r := rig.NewIdle(t)
	worker := r.RunWorker([]string{"INTERLOCK_LOG_LEVEL=debug"})
	var shown strings.Builder
	show := func(s rig.Spec, exit int) {
		for _, format := range []string{"text", "json"} {
			for _, args := range [][]string{{"plan", "-f", "-"}, {"apply", "-f", "-", "--wait"}, {"status", r.ID}, {"history", r.ID}} {
				got := r.Try(s.String(), append(args, "-o", format)...)
				if shown.WriteString(got.Stdout + got.Stderr); args[0] == "apply" {
					r.Expect(exit, got)
				}
			}
		}
	}
	show(withUserData(r, rig.OldImage), 0)
	show(r.Spot(rig.OldImage, 1), 0) // Only the user data differs.
	db := r.WithDatabase(sandbox.Instance{})
	show(db.Version("42", `echo "cannot log in with $LOGIN" >&2; exit 1`).With("parameters", "{LOGIN: "+password+"}"), rig.ExitHalted)

	assert.Contains(t, shown.String(), "cannot log in with [hidden]")
	assertNoSecret(t, "what the commands print", shown.String())
	assertNoSecret(t, "the worker's log", worker.Output())
	ledger, err := json.Marshal(slices.DeleteFunc(r.Cloud.Record().Changes, func(c sandbox.Change) bool { return c.Parameter == nil }))
	require.NoError(t, err)
	assertNoSecret(t, "the ledger", string(ledger))
	assert.Contains(t, stored(r), password, "it takes encryption to keep it from Temporal")
}

func TestOnlyTheInstanceSeesASecret(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	migration := r.Version("42", `echo "$PGPASSWORD" >> "$DIR/log"`, `echo "cannot log in with $PGPASSWORD" >&2; exit 1`)
	plain := migration.With("parameters", "{PGPASSWORD: "+password+"}").String()
	for _, command := range []string{"plan", "apply"} {
		refusal := r.Expect(rig.ExitInvalid, r.Try(plain, command, "-f", "-")).Stderr
		assert.Regexp(t, "parameters.PGPASSWORD seems to hold a secret.*`secrets`", refusal)
		assertNoSecret(t, "the refusal", refusal)
	}

	r.Program("aws", `case "$*" in "ssm get-parameter --name=/prod/db "*) echo `+password+` ;; *) exit 254 ;; esac`)
	status := r.Apply(rig.ExitHalted, migration.With("secrets", "{PGPASSWORD: {parameter: /prod/typo}}"))
	assert.Contains(t, status.Message, "the secret PGPASSWORD cannot be read")
	status = r.Apply(rig.ExitHalted, migration.With("secrets", "{PGPASSWORD: {parameter: /prod/db}}"))
	assert.Contains(t, status.Message, "cannot log in with [hidden]")
	assert.Equal(t, []string{password}, r.Runs())
	assertNoSecret(t, "Temporal", stored(r.Rig))
	assertNoSecret(t, "SSM's commands and their output", fmt.Sprint(r.Cloud.Commands()))
}

func keyFile(t *testing.T) (setting string) {
	path := filepath.Join(t.TempDir(), "keys")
	require.NoError(t, os.WriteFile(path, []byte(base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32])), 0o600))
	return "INTERLOCK_TEMPORAL_ENCRYPTION_KEY_FILE=" + path
}

// It has a Temporal of its own, since a client without the key can list nothing in a namespace that has encrypted workflows.
func TestEncryption(t *testing.T) {
	cli := testbed.Program(t, "temporal")
	r := rig.NewIdle(t)
	r.Terms.Commands = false
	key := keyFile(t)
	d := r.UseDev(r.Cloud.Env()...)
	address := "TEMPORAL_ADDRESS=127.0.0.1:" + d.Port
	r.Serving(r.Spot(rig.OldImage, 1).With("drain", ""))

	// It is brought in under a running operation.
	d.Kill()
	d.Env = append(d.Env, key)
	d.Start(r)
	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(withUserData(r, rig.NewImage).String(), "apply", "-f", "-")).Stderr, "the worker encrypts")
	keyed := testbed.Env(t, address, key)
	r.Command = func(stdin string, args ...string) rig.Result {
		return rig.Execute(t, keyed, stdin, "interlock", args...)
	}
	r.Apply(0, withUserData(r, rig.NewImage))
	db := r.WithDatabase(sandbox.Instance{})
	halted := r.Apply(rig.ExitHalted, db.Version("42", `echo "$PASSWORD" >> "$DIR/log"; exit 1`).With("parameters", "{PASSWORD: "+password+"}"))
	assert.Equal(t, core.MigrationFailed, halted.Reason)
	assert.Equal(t, []string{password}, db.Runs())
	assert.Contains(t, r.Interlock(0, "status").Stdout, "MigrationFailed")

	temporalCLI := func(args ...string) string {
		return r.Expect(0, rig.Execute(t, testbed.Env(t, address), "", cli, append(args, "--workflow-id", r.ID, "-o", "json")...)).Stdout
	}
	for _, id := range []string{"fleet/" + r.Region + "/render", r.ID} {
		r.ID = id
		history := temporalCLI("workflow", "show")
		// Payloads are shown in base64.
		for _, data := range rig.Captured(`"data": "(.*)"`, history) {
			plain, err := base64.StdEncoding.DecodeString(data)
			require.NoError(t, err)
			history += string(plain)
		}
		assertNoSecret(t, "the history", history)
		assert.Contains(t, history, base64.StdEncoding.EncodeToString([]byte("binary/encrypted")))
	}
	port := testbed.FreePort(t)
	testbed.Start(t, keyed, port, "interlock", "codec", "--port", port)
	assert.NotContains(t, temporalCLI("workflow", "query", "--name", "status"), "MigrationFailed")
	assert.Contains(t, temporalCLI("workflow", "query", "--name", "status", "--codec-endpoint", "http://127.0.0.1:"+port), "MigrationFailed")

	// A worker with another key must not fail what it cannot read.
	d.Kill()
	d.Env = append(d.Env, keyFile(t))
	d.Start(r)
	temporalCLI("workflow", "signal", "--name", "abort")
	r.Eventually("the worker to be given the task", func() bool { return strings.Contains(d.Output(), "does not give its key") })
	d.Kill()
	d.Env = append(d.Env, key)
	d.Start(r)
	r.Await(core.Aborted, core.AbortRequested)
}
