package tests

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

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const password = "correct-horse-battery"

var userData = base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\nlogin " + password))

func (r *rig) withUserData(image string) spec {
	return r.spotOf(fmt.Sprintf("LaunchSpecifications: [{ImageId: %s, InstanceType: c5.large, UserData: %q}]", image, userData), 1).with("drain", "")
}

// stored is all that Temporal has of the rig's workflows, as its database does.
func (r *rig) stored() string {
	var all strings.Builder
	for _, history := range r.histories() {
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
	r := newIdleRig(t)
	worker := r.runWorker([]string{"INTERLOCK_LOG_LEVEL=debug"})
	var shown strings.Builder
	show := func(s spec, exit int) {
		for _, format := range []string{"text", "json"} {
			for _, args := range [][]string{{"plan", "-f", "-"}, {"apply", "-f", "-", "--wait"}, {"status", r.id}, {"history", r.id}} {
				got := r.try(s.String(), append(args, "-o", format)...)
				if shown.WriteString(got.stdout + got.stderr); args[0] == "apply" {
					r.expect(exit, got)
				}
			}
		}
	}
	show(r.withUserData(oldImage), 0)
	show(r.spot(oldImage, 1), 0) // Only the user data differs.
	db := r.withDatabase(sandbox.Instance{})
	show(db.version("42", `echo "cannot log in with $PASSWORD" >&2; exit 1`).with("parameters", "{PASSWORD: "+password+"}"), exitHalted)

	assert.Contains(t, shown.String(), "cannot log in with [hidden]")
	assertNoSecret(t, "what the commands print", shown.String())
	assertNoSecret(t, "the worker's log", worker.Output())
	ledger, err := json.Marshal(slices.DeleteFunc(r.cloud.Record().Changes, func(c sandbox.Change) bool { return c.Parameter == nil }))
	require.NoError(t, err)
	assertNoSecret(t, "the ledger", string(ledger))
	assert.Contains(t, r.stored(), password, "it takes encryption to keep it from Temporal")
}

func keyFile(t *testing.T) (setting string) {
	path := filepath.Join(t.TempDir(), "keys")
	require.NoError(t, os.WriteFile(path, []byte(base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32])), 0o600))
	return "INTERLOCK_TEMPORAL_ENCRYPTION_KEY_FILE=" + path
}

// It has a Temporal of its own, since a client without the key can list nothing in a namespace that has encrypted workflows.
func TestEncryption(t *testing.T) {
	cli := testbed.Program(t, "temporal")
	r := newIdleRig(t)
	r.terms.Commands = false
	key := keyFile(t)
	d := r.useDev(r.cloud.Env()...)
	address := "TEMPORAL_ADDRESS=127.0.0.1:" + d.port
	r.serving(r.spot(oldImage, 1).with("drain", ""))

	// It is brought in under a running operation.
	d.Kill()
	d.env = append(d.env, key)
	d.start(r)
	assert.Contains(t, r.expect(exitInvalid, r.try(r.withUserData(newImage).String(), "apply", "-f", "-")).stderr, "the worker encrypts")
	keyed := testbed.Env(t, address, key)
	r.command = func(stdin string, args ...string) result { return execute(t, keyed, stdin, "interlock", args...) }
	r.apply(0, r.withUserData(newImage))
	db := r.withDatabase(sandbox.Instance{})
	halted := r.apply(exitHalted, db.version("42", `echo "$PASSWORD" >> "$DIR/log"; exit 1`).with("parameters", "{PASSWORD: "+password+"}"))
	assert.Equal(t, model.MigrationFailed, halted.Reason)
	assert.Equal(t, []string{password}, db.runs())
	assert.Contains(t, r.run(0, "status").stdout, "MigrationFailed")

	temporalCLI := func(args ...string) string {
		return r.expect(0, execute(t, testbed.Env(t, address), "", cli, append(args, "--workflow-id", r.id, "-o", "json")...)).stdout
	}
	for _, id := range []string{"fleet/" + r.region + "/render", r.id} {
		r.id = id
		history := temporalCLI("workflow", "show")
		// Payloads are shown in base64.
		for _, data := range captured(`"data": "(.*)"`, history) {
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
	d.env = append(d.env, keyFile(t))
	d.start(r)
	temporalCLI("workflow", "signal", "--name", "abort")
	r.eventually("the worker to be given the task", func() bool { return strings.Contains(d.Output(), "does not give its key") })
	d.Kill()
	d.env = append(d.env, key)
	d.start(r)
	r.await(model.Aborted, model.AbortRequested)
}
