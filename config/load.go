package config

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/document"
)

const (
	stdinPath = "-"
	stdinName = "<stdin>"
)

// Load reads the specs in files, in folders, and for the path "-" in stdin. A spec that names no
// region gets defaultRegion. The error, if any, is [Faults].
//
// Of a folder it reads the *.yaml, *.yml and *.json files in order of name, but not subfolders,
// hidden files or interlock.yaml. A file that a spec names is part of that spec, and is not loaded by itself.
func Load(paths []string, stdin io.Reader, defaultRegion string) ([]Spec, error) {
	return LoadWith(paths, stdin, LoadOptions{Region: defaultRegion})
}

// LoadOptions change how specs are read.
type LoadOptions struct {
	// Region serves a spec that names none.
	Region string
	// Applied is for specs that name operations which may be running. It leaves
	// out the checks that only keep a spec from being applied, such as that of an expiry date.
	Applied bool
	// Variables and then Environment, which is like [os.LookupEnv], give the values of ${NAME}.
	// With neither, such text stays as it is.
	Variables   map[string]string
	Environment func(name string) (string, bool)
}

// LoadWith is [Load] with options.
func LoadWith(paths []string, stdin io.Reader, options LoadOptions) ([]Spec, error) {
	l := &loader{
		stdin:    stdin,
		origin:   origin{region: options.Region, applied: options.Applied},
		opened:   map[string]bool{},
		included: map[string]bool{},
		steps:    map[string]bool{},
		ids:      map[string]document.Position{},
	}
	if len(options.Variables) > 0 || options.Environment != nil {
		l.origin.variables = &document.Variables{Set: options.Variables, Environment: options.Environment}
	}
	for _, path := range paths {
		l.path(path)
	}

	var specs []Spec
	var faults []document.Fault
	for _, file := range l.files {
		if l.standsAlone(file) {
			specs = append(specs, file.specs...)
			faults = append(faults, file.faults...)
		}
	}
	switch {
	case len(faults) > 0:
		return nil, faultsOf(faults)
	case len(specs) == 0:
		return nil, Faults{{File: describePaths(paths), Message: "no specs found"}}
	}
	return specs, nil
}

type loader struct {
	stdin  io.Reader
	origin origin

	files    []loadedFile
	opened   map[string]bool              // by identity
	included map[string]bool              // by identity
	steps    map[string]bool              // by identity
	ids      map[string]document.Position // where each id was first seen
}

// loadedFile is held back until the end, when it is known whether another file includes it.
type loadedFile struct {
	identity string
	specs    []Spec
	faults   []document.Fault
}

// standsAlone is false for a file that another names. To apply a release's step beside the release would lose its order.
func (l *loader) standsAlone(file loadedFile) bool {
	isRelease := slices.ContainsFunc(file.specs, func(spec Spec) bool { return spec.Kind() == KindRelease })
	if l.steps[file.identity] && !isRelease {
		return false
	}
	return len(file.specs) > 0 || !l.included[file.identity]
}

func (l *loader) path(path string) {
	if info, err := os.Stat(path); path == stdinPath || err != nil || !info.IsDir() {
		l.file(path)
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		l.files = append(l.files, loadedFile{faults: []document.Fault{document.Unreadable(path, err)}})
	}
	for _, entry := range entries {
		if !entry.IsDir() && maybeSpec(entry.Name()) {
			l.file(filepath.Join(path, entry.Name()))
		}
	}
}

func maybeSpec(name string) bool {
	return name != settingsFile && !strings.HasPrefix(name, ".") &&
		slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (l *loader) file(path string) {
	file := loadedFile{identity: identify(path)}
	if l.opened[file.identity] {
		return
	}
	l.opened[file.identity] = true

	var nodes []*document.Node
	if path == stdinPath {
		nodes, file.faults = document.Read(stdinName, l.stdin)
	} else {
		nodes, file.faults = document.ReadFile(path)
	}
	from := l.origin
	from.dir = filepath.Dir(path)
	unreadable := file.faults
	file.faults = nil
	for _, node := range nodes {
		// Keep the documents that could not be read in their place among those that could.
		for len(unreadable) > 0 && unreadable[0].Line < node.Line {
			file.faults, unreadable = append(file.faults, unreadable[0]), unreadable[1:]
		}
		doc := newSpecDocument(node, from)
		if spec := doc.spec(); spec != nil {
			l.claim(spec.ID(), doc)
			file.specs = append(file.specs, spec)
		}
		for _, included := range doc.found.included {
			l.included[identify(included)] = true
		}
		for _, step := range doc.found.steps {
			l.steps[identify(step)] = true
		}
		file.faults = append(file.faults, doc.found.report.Faults()...)
	}
	file.faults = append(file.faults, unreadable...)
	l.files = append(l.files, file)
}

// claim refuses a second document with one id, since applying it would undo the first.
func (l *loader) claim(id string, doc *specDocument) {
	if slices.Contains(strings.Split(id, "/"), "") {
		return // A part is missing, and that is the fault.
	}
	if first, taken := l.ids[id]; taken {
		doc.Faultf("%q is already defined at %s:%d", id, first.File, first.Line)
		return
	}
	l.ids[id] = doc.Position()
}

// identify returns the same string for every way of spelling the path of one file.
func identify(path string) string {
	absolute, err := filepath.Abs(path)
	if path == stdinPath || err != nil {
		return path
	}
	resolved, _ := filepath.EvalSymlinks(absolute) // Reading the file will report any error.
	return cmp.Or(resolved, absolute)
}

func describePaths(paths []string) string {
	names := slices.Clone(paths)
	if i := slices.Index(names, stdinPath); i >= 0 {
		names[i] = stdinName
	}
	return strings.Join(names, ", ")
}
