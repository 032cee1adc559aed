package testbed

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// Shipped returns the path of a file of the project, for a test in any package.
func Shipped(path string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", path)
}

// Policy returns the IAM actions that the CloudFormation template grants.
func Policy(tb testing.TB) []string {
	tb.Helper()
	actions, err := readPolicy()
	require.NoError(tb, err)
	return actions
}

var readPolicy = sync.OnceValues(func() (actions []string, err error) {
	text, err := os.ReadFile(Shipped("deploy/cloudformation.yaml"))
	if err != nil {
		return nil, err
	}
	var template struct {
		Resources map[string]struct {
			Type       string
			Properties struct {
				PolicyDocument struct{ Statement []struct{ Action []string } }
			}
		}
	}
	if err := yaml.Unmarshal(text, &template); err != nil {
		return nil, err
	}
	for _, resource := range template.Resources {
		for _, statement := range resource.Properties.PolicyDocument.Statement {
			if resource.Type == "AWS::IAM::ManagedPolicy" {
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

// Unused returns those that no worker has needed.
func (u *usage) Unused() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(u.granted)), func(permission string) bool { return u.used[permission] })
}
