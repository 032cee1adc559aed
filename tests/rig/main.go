// Package rig gives each end-to-end test an installation of its own: the real command line, worker
// and SDK, on a real Temporal server, against the sandbox or moto.
package rig

import (
	"flag"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/interlock-ops/interlock/internal/app/demo"
	"github.com/interlock-ops/interlock/internal/app/local"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// RunLength is so short that nearly every test goes through continue-as-new, at a different point each time.
const RunLength = 120

// The Temporal that the tests share. Each has a region, a task queue and a cloud of its own.
var (
	Temporal        client.Client
	TemporalAddress string
)

// Main is the TestMain of every suite. It also puts this binary on the PATH as interlock and as temporal-server, for the tests that need a process.
func Main(m *testing.M) {
	testscript.Main(withTemporal{m}, map[string]func(){
		"interlock":       func() { os.Exit(starter.Main(starter.Options{Args: os.Args[1:], Serve: local.Serve, Demo: demo.Play})) },
		"temporal-server": serveTemporal,
	})
}

type withTemporal struct{ *testing.M }

func (m withTemporal) Run() int {
	// The tests mostly wait, so more can run at once than there are cores.
	check(flag.Set("test.parallel", "6")) // The command line has the last word.
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if prefix, _, _ := strings.Cut(name, "_"); prefix == "AWS" || prefix == "TEMPORAL" || prefix == "INTERLOCK" {
			check(os.Unsetenv(name))
		}
	}
	dir, err := os.MkdirTemp("", "interlock-tests-")
	check(err)
	defer os.RemoveAll(dir)
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
		"AWS_CONFIG_FILE": filepath.Join(dir, "none"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(dir, "none"),
	} {
		check(os.Setenv(name, value))
	}

	logFile := filepath.Join(dir, "temporal.log")
	if program := os.Getenv("RIG_TEMPORAL"); program != "" {
		var stop func()
		TemporalAddress, stop = startTemporalProcess(program, logFile)
		defer stop()
	} else {
		TemporalAddress = StartTemporal(logFile)
	}
	Temporal, err = client.Dial(client.Options{
		HostPort: TemporalAddress, Identity: "tests", Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: client.ConnectionOptions{GrpcCompression: &client.GrpcCompressionNone{}},
	})
	check(err)
	defer Temporal.Close()
	if code := m.M.Run(); code != 0 {
		return code
	}
	check(testbed.Permissions.Save())
	return 0
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
