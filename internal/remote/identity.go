package remote

import (
	"fmt"
	"os"
	"strings"

	"github.com/interlock-ops/interlock/internal/version"
)

const (
	keysPrefix, encryptsSuffix = "@keys=", "@encrypts"
	dryRunInfix                = "@dry-run"
	// mostKeys keeps an identity within Temporal's 1,000 bytes.
	mostKeys = 40
)

// Identity is how a worker shows in Temporal. It tells which release took each step, and
// lets the command line see whether the worker can read a spec before it sends one.
func Identity(keyIDs []string, dryRun bool) string {
	host, _ := os.Hostname() // It is only for people to read.
	identity := fmt.Sprintf("%d@%s@%s", os.Getpid(), host, version.String())
	if dryRun {
		identity += dryRunInfix
	}
	if len(keyIDs) > 0 {
		identity += keysPrefix + strings.Join(keyIDs[:min(len(keyIDs), mostKeys)], ",") + encryptsSuffix
	}
	return identity
}

// MakesDryRun reads a worker's Identity. Its host may have any name, so that is passed over.
func MakesDryRun(identity string) bool {
	parts := strings.SplitN(identity, "@", 3)
	return len(parts) == 3 && strings.Contains(parts[2], dryRunInfix)
}

// Encrypts reads a worker's Identity.
func Encrypts(identity string) bool { return strings.HasSuffix(identity, encryptsSuffix) }

// KeyIDs returns the ids in a worker's Identity. It encrypts with the first.
func KeyIDs(identity string) []string {
	_, ids, listed := strings.Cut(strings.TrimSuffix(identity, encryptsSuffix), keysPrefix)
	if !listed {
		return nil
	}
	return strings.Split(ids, ",")
}
