package mutants

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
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
	// caughtBy is the name of a test, which only one package may have.
	caughtBy string
}

var byGuarantee = map[string][]mutant{
	"Owned": owned, "Proven": slices.Concat(proven, keptClaims), "Ready": ready, "Once": slices.Concat(once, migrations),
	"Alone": alone, "Bounded": bounded, "Kept": kept, "Live": live, "Worker": worker, "Deploys": deploys, "Checks": checks,
	"Rolls": rolls, "Releases": releases, "Pauses": pauses, "Dry runs": dryRuns,
}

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

// testPackages has the packages that declare each test of the module.
type testPackages map[string][]string

func findTests(t *testing.T) testPackages {
	t.Helper()
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	found := testPackages{}
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !strings.HasSuffix(file, "_test.go"):
			return nil
		}
		text, err := os.ReadFile(filepath.Join(root, file))
		for _, match := range declaration.FindAllStringSubmatch(string(text), -1) {
			found[match[1]] = append(found[match[1]], "./"+path.Dir(file))
		}
		return err
	}))
	return found
}

// packageOf returns the package of the test that catches a mutant.
func (p testPackages) packageOf(t *testing.T, m mutant) string {
	t.Helper()
	require.Len(t, p[m.caughtBy], 1, "the packages that have %s", m.caughtBy)
	return p[m.caughtBy][0]
}

// This one is cheap enough for every run, and keeps the table from falling behind the code.
func TestEachMutantStillApplies(t *testing.T) {
	tests := findTests(t)
	eachMutant(t, func(t *testing.T, m mutant) {
		assert.NotEqual(t, m.from, m.to)
		tests.packageOf(t, m)
		m.source(t)
	})
}

// catchersIn returns a pattern for the tests that mutants name in a package.
func (p testPackages) catchersIn(pkg string) string {
	var tests []string
	for _, mutants := range byGuarantee {
		for _, m := range mutants {
			if slices.Contains(p[m.caughtBy], pkg) {
				tests = append(tests, m.caughtBy)
			}
		}
	}
	return "^(" + strings.Join(tests, "|") + ")$"
}

func TestEachMutantIsCaught(t *testing.T) {
	if !*mutate {
		t.Skip("it needs -mutate")
	}
	// A test that fails anyway would catch everything. Its package is linked once for all of them.
	controls := map[string]run{}
	tests := findTests(t)
	eachMutant(t, func(t *testing.T, m mutant) {
		pkg, test := tests.packageOf(t, m), m.caughtBy
		if _, done := controls[pkg]; !done {
			controls[pkg] = goTest(t, pkg, "-run", tests.catchersIn(pkg))
		}
		require.Equal(t, passed, controls[pkg].ends[test], "%s must pass without the mutant:\n%s", test, controls[pkg].output)
		t.Parallel()

		mutated := goTest(t, pkg, "-run", "^"+test+"$", "-overlay", overlay(t, m.file, m.source(t)))
		require.Contains(t, mutated.ends, test, "the mutant does not compile, or its test never ends:\n%s", mutated.output)
		require.NotContains(t, mutated.output, "panic: ", "a crash shows nothing about the check")
		assert.Equal(t, failed, mutated.ends[test], "the mutant survives %s", test)
	})
}
