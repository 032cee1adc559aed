// Package bench times an interlock process from outside, against the sandbox and a
// real Kubernetes control plane. It reads /proc, and so needs Linux.
//
//	go test ./tests/bench -run '^$' -bench . -benchtime 1x -timeout 60m
package bench

import (
	"errors"
	"flag"
	"log"
	"os"
	"strings"
	"testing"
)

var (
	prebuilt  = flag.String("interlock", "", "the absolute `path` of a binary to time, instead of building one")
	stormSize = flag.Int("nodes", 1000, "how many instances a storm warns, or a roll replaces")
	moreEnv   []string
)

// buildDir outlives each benchmark, so that they share one build.
var buildDir string

func TestMain(m *testing.M) {
	flag.Func("env", "add `KEY=VALUE` to interlock's environment; may be repeated", func(variable string) error {
		if !strings.Contains(variable, "=") {
			return errors.New("must be KEY=VALUE")
		}
		moreEnv = append(moreEnv, variable)
		return nil
	})
	var err error
	if buildDir, err = os.MkdirTemp("", "interlock-bench-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}
