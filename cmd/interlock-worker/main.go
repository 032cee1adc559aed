// Interlock-worker is `interlock worker`, without the embedded server and the
// simulated cloud.
package main

import (
	"os"

	"github.com/interlock-ops/interlock/starter"
)

func main() {
	os.Exit(starter.Main(starter.Options{Args: append([]string{"worker"}, os.Args[1:]...)}))
}
