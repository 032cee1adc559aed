package panics_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/panics"
)

func TestAPanicBecomesAnErrorThatNamesItsLine(t *testing.T) {
	var none []int
	_, err := panics.Call(func() (int, error) { return none[1], nil })

	var problem *core.Problem
	require.ErrorAs(t, err, &problem)
	assert.Equal(t, core.Blocked, problem.State)
	assert.True(t, problem.Unsure(), "it may have acted first")
	assert.Regexp(t, `^panic at panics/panics_test.go:\d+ .*index out of range`, problem.Message)

	value, err := panics.Call(func() (int, error) { return 1, assert.AnError })
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, 1, value)
}

// unguarded are the files whose goroutines do no activity's work: the heartbeat, and the loops that keep a cluster's view.
var unguarded = []string{"activities/interceptor.go", "activities/internal/kube/kube.go"}

func TestEveryGoroutineOfAnActivityRecovers(t *testing.T) {
	module, checked := os.DirFS("../.."), 0
	visit := func(name string, _ fs.DirEntry, err error) error {
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || slices.Contains(unguarded, name) {
			return err
		}
		source, err := fs.ReadFile(module, name)
		require.NoError(t, err)
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, name, source, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if startsGoroutine(node) {
				start, end := files.Position(node.Pos()), files.Position(node.End())
				assert.Contains(t, string(source[start.Offset:end.Offset]), "panics.", "%s needs panics.Recover or panics.Call", start)
				checked++
			}
		}
		return nil
	}
	require.NoError(t, fs.WalkDir(module, "activities", visit))
	require.NoError(t, fs.WalkDir(module, "internal/remote", visit))
	assert.NotZero(t, checked)
}

func startsGoroutine(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.GoStmt:
		return true
	case *ast.CallExpr:
		method, isMethod := node.Fun.(*ast.SelectorExpr)
		return isMethod && method.Sel.Name == "Go"
	}
	return false
}
