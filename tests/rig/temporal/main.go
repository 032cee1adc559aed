// Command temporal is the server that a suite shares, as a process of its own: `temporal LOG-FILE`.
// It prints its address, and ends with its standard input, so that it never outlives the suite.
package main

import (
	"fmt"
	"io"
	"os"

	"github.com/interlock-ops/interlock/tests/rig"
)

func main() {
	fmt.Println(rig.StartTemporal(os.Args[1]))
	_, _ = io.Copy(io.Discard, os.Stdin) // An error ends it as well.
}
