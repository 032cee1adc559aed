// Interlock runs the dangerous steps of operating a fleet as durable Temporal
// workflows. Without proof, it halts, says why, and loses nothing.
package main

import (
	"os"

	"github.com/interlock-ops/interlock/internal/app/demo"
	"github.com/interlock-ops/interlock/internal/app/local"
	"github.com/interlock-ops/interlock/starter"
)

func main() {
	os.Exit(starter.Main(starter.Options{Args: os.Args[1:], Serve: local.Serve, Demo: demo.Play}))
}
