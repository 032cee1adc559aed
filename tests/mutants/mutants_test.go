package mutants

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var mutate = flag.Bool("mutate", false, "compile and test each mutant, which takes some minutes")

// root is the module's folder, which files and packages are named from.
const root = "../.."

// mutant is the product with one check taken out.
type mutant struct {
	// name says what the product would now do.
	name string
	// file has from, exactly once, replaced by to.
	file, from, to string
	caughtBy       catcher
}

// catcher is a test.
type catcher struct{ pkg, test string }

func inDecide(test string) catcher     { return catcher{"./internal/decide", test} }
func inActivities(test string) catcher { return catcher{"./activities", test} }
func inKube(test string) catcher       { return catcher{"./activities/internal/kube", test} }
func inIntake(test string) catcher     { return catcher{"./worker/internal/intake", test} }
func inWorkflows(test string) catcher  { return catcher{"./workflows", test} }

var byGuarantee = map[string][]mutant{"Owned": owned, "Proven": proven, "Ready": ready, "Once": once, "Alone": alone, "Bounded": bounded, "Kept": kept, "Live": live}

func eachMutant(t *testing.T, test func(*testing.T, mutant)) {
	for _, guarantee := range slices.Sorted(maps.Keys(byGuarantee)) {
		for _, m := range byGuarantee[guarantee] {
			t.Run(guarantee+"/"+m.name, func(t *testing.T) { test(t, m) })
		}
	}
}

// source returns the mutant's version of its file.
func (m mutant) source(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, m.file))
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(text), m.from), "%s must have this exactly once; if the check has changed, change its mutant:\n%s", m.file, m.from)
	return strings.Replace(string(text), m.from, m.to, 1)
}

// This one is cheap enough for every run, and keeps the table from falling behind the code.
func TestEachMutantStillApplies(t *testing.T) {
	eachMutant(t, func(t *testing.T, m mutant) {
		assert.NotEqual(t, m.from, m.to)
		m.source(t)
	})
}

func TestEachMutantIsCaught(t *testing.T) {
	if !*mutate {
		t.Skip("it needs -mutate")
	}
	// A test that fails anyway would catch everything. Its package is linked once for all of them.
	controls := map[string]run{}
	eachMutant(t, func(t *testing.T, m mutant) {
		pkg, test := m.caughtBy.pkg, m.caughtBy.test
		if _, done := controls[pkg]; !done {
			controls[pkg] = goTest(t, pkg)
		}
		require.Equal(t, passed, controls[pkg].ends[test], "%s must pass without the mutant:\n%s", test, controls[pkg].output)
		t.Parallel()

		mutated := goTest(t, pkg, "-run", "^"+test+"$", "-overlay", overlay(t, m.file, m.source(t)))
		require.Contains(t, mutated.ends, test, "the mutant does not compile, or its test never ends:\n%s", mutated.output)
		require.NotContains(t, mutated.output, "panic: ", "a crash shows nothing about the check")
		assert.Equal(t, failed, mutated.ends[test], "the mutant survives %s", test)
	})
}
