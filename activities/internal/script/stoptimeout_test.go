package script_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/script"
)

func TestOnlyAHostsStopTimeoutIsPrinted(t *testing.T) {
	const fails = "exit 1"
	for name, test := range map[string]struct {
		docker, cat, stdout string
		exit                int
	}{
		"the agent has it":     {`printf '  "ECS_ENGINE_AUTH_DATA=secret",\n  "ECS_CONTAINER_STOP_TIMEOUT=10m",\n'`, fails, "10m\n", 0},
		"the agent has none":   {`echo '"ECS_CLUSTER=prod"'`, fails, "", 0},
		"only the file has it": {fails, `printf '#ECS_CONTAINER_STOP_TIMEOUT=1s\nECS_CONTAINER_STOP_TIMEOUT="2h"\r\n'`, "2h\n", 0},
		"neither can be read":  {fails, fails, "", 1},
	} {
		on := newTarget(t, false)
		for program, text := range map[string]string{"docker": test.docker, "cat": test.cat} {
			require.NoError(t, os.WriteFile(filepath.Join(on.dir, program), []byte("#!/bin/sh\n"+text), 0o700))
		}
		stdout, exit := on.run(script.StopTimeout(false))
		assert.Equal(t, test.stdout, stdout, name)
		assert.Equal(t, test.exit, exit, name)
	}
}
