package remote

import (
	"fmt"
	"os"
	"strings"

	"github.com/interlock-ops/interlock/internal/version"
)

const encryptsSuffix = "@encrypts"

// Identity is how a worker shows in Temporal. It tells which release took each step, and
// lets the command line see whether the worker encrypts before it sends a secret.
func Identity(encrypts bool) string {
	host, _ := os.Hostname() // It is only for people to read.
	identity := fmt.Sprintf("%d@%s@%s", os.Getpid(), host, version.String())
	if encrypts {
		identity += encryptsSuffix
	}
	return identity
}

// Encrypts reads a worker's Identity.
func Encrypts(identity string) bool { return strings.HasSuffix(identity, encryptsSuffix) }
