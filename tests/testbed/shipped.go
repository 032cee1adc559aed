package testbed

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/permissions"
)

// Shipped returns the path of a file of the project, for a test in any package.
func Shipped(path string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", path)
}

// Policy returns the IAM actions that the CloudFormation template grants a live worker.
func Policy(tb testing.TB) []string {
	tb.Helper()
	actions, err := readPolicy()
	require.NoError(tb, err)
	return actions
}

var readPolicy = sync.OnceValues(func() (actions []string, err error) {
	template, err := readTemplate()
	if err != nil {
		return nil, err
	}
	for _, resource := range template.Resources {
		for _, statement := range resource.Properties.PolicyDocument.Statement {
			if resource.Type == managedPolicy && resource.Condition != "OnlyReads" {
				actions = append(actions, statement.Action...)
			}
		}
	}
	Permissions.grant(actions...)
	slices.Sort(actions)
	return slices.Compact(actions), nil
})

// Permissions are the shipped ones that this process's workers have had.
var Permissions = usage{granted: map[string]bool{}, used: map[string]bool{}}

type usage struct {
	mu            sync.Mutex
	granted, used map[string]bool
}

func (u *usage) grant(permissions ...string) { u.add(u.granted, permissions) }

// Use notes that a worker needed some permissions.
func (u *usage) Use(permissions ...string) { u.add(u.used, permissions) }

func (u *usage) add(set map[string]bool, permissions []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, permission := range permissions {
		set[permission] = true
	}
}

// Save writes what this process has seen to the folder that PERMISSIONS_DIR names, if it names one.
// Each suite is a process, and tests/permissions adds their files up.
func (u *usage) Save() error {
	dir := os.Getenv("PERMISSIONS_DIR")
	if dir == "" {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	text, err := json.Marshal(permissions.Report{
		Granted: slices.Sorted(maps.Keys(u.granted)),
		Used:    slices.Sorted(maps.Keys(u.used)),
		Skipped: Skipped.Load(),
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(os.Args[0])+".json"), text, 0o600)
}
