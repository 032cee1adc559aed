// Interlock-worker is Interlock without the embedded server and the simulated
// cloud. Given no command, it runs the worker.
package main

import (
	"os"
	"strings"

	"github.com/interlock-ops/interlock/starter"
)

func main() {
	args := os.Args[1:]
	if len(args) == 0 || strings.HasPrefix(args[0], "-") && args[0] != "--version" {
		args = append([]string{"worker"}, args...)
	}
	os.Exit(starter.Main(starter.Options{Args: args}))
}
