package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/decode"
	"github.com/interlock-ops/interlock/config/internal/document"
)

const apiVersion = "interlock/v1"

// origin is what a document's surroundings say about how to read it.
type origin struct {
	kind   string // the only kind allowed, and the default; empty allows any
	region string // the default
	dir    string // what ...File fields are relative to
	// payload marks a document that came through Temporal. It may name its request and its sender, and must never
	// make a worker open a file.
	payload bool
	// applied marks a file that is read only for the operations that it names.
	applied bool
	// variables is nil unless they were asked for.
	variables *document.Variables
}

// isNew reports whether a document is about to be applied. Any other may be a running operation's, and has to be read as it always was.
func (o origin) isNew() bool { return !o.payload && !o.applied }

// specDocument is one document on its way to becoming a [Spec]. It has what every kind needs.
type specDocument struct {
	decode.Value
	origin origin
	found  *findings
}

// findings are shared by a document and the specs inside it.
type findings struct {
	report   decode.Report
	included []string // the files that it names
	steps    []string // those among them that hold a release's specs
}

func newSpecDocument(node *document.Node, from origin) *specDocument {
	doc := &specDocument{origin: from, found: &findings{}}
	doc.Value = doc.root(node)
	return doc
}

// root returns the top of this document, or of one that it includes.
func (d *specDocument) root(node *document.Node) decode.Value {
	if d.origin.variables == nil {
		return d.found.report.Root(node)
	}
	expanded, faults := d.origin.variables.Expand(node)
	d.found.report.Add(faults...)
	return d.found.report.Root(expanded)
}

// inner returns a spec of any kind that this one holds.
func (d *specDocument) inner(v decode.Value, region, dir string) *specDocument {
	from := d.origin
	from.kind, from.region, from.dir = "", region, dir
	return &specDocument{Value: v, origin: from, found: d.found}
}

// spec returns as much of the spec as could be read, or nil if not even its kind could.
func (d *specDocument) spec() Spec {
	d.Get("apiVersion").OneOf(apiVersion)
	stated := d.Get("kind")
	kind := cmp.Or(stated.Text(), d.origin.kind)
	names := Kinds()
	switch {
	case d.origin.kind != "" && kind != d.origin.kind:
		stated.Faultf("must be %s here, not %.60q", d.origin.kind, kind)
		return nil
	case kinds[kind] == nil:
		stated.OneOf(names...)
		stated.Faultf("is required; the kinds are %s", strings.Join(names, ", "))
		return nil
	}

	spec := kinds[kind]()
	spec.read(d)
	if data, err := json.Marshal(spec); err != nil {
		d.Faultf("cannot be encoded: %v", err)
	} else if len(data) > document.MaxSize {
		d.Faultf("is larger than 1 MiB as JSON, which is too large for a workflow's argument")
	}
	return spec
}

// decode fills spec from the document, except for the keys that the kind reads by itself.
func (d *specDocument) decode(spec Spec, except ...string) {
	except = append(except, "apiVersion", "kind")
	if d.origin.payload {
		for _, key := range []string{"requestId", "requestedBy", "approvedBy"} {
			d.Get(key).Text()
			except = append(except, key)
		}
	}
	d.Decode(spec, except...)
}

var regionPattern = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]{2,16}){1,3}-\d{1,2}$`)

// region returns the document's region, or else the caller's.
func (d *specDocument) region() string {
	stated := d.Get("region")
	region := cmp.Or(stated.Text(), d.origin.region)
	switch err := validateRegion(region); {
	case err == nil:
	case region == "":
		stated.Faultf("%v", ErrNoRegion)
	case stated.Text() == "":
		stated.Faultf("is not set, and the default %v", err)
	default:
		stated.Faultf("%v", err)
	}
	return region
}

// include reads the one document in the file that a ...File field names.
func (d *specDocument) include(field decode.Value) (root decode.Value, ok bool) {
	path, roots := d.includeAll(field)
	if len(roots) > 1 {
		field.Faultf("%q must hold one document, not %d", path, len(roots))
	}
	if len(roots) != 1 {
		return root, false
	}
	return roots[0], true
}

// includeAll reads the documents in the file that a field names. If it returns none, it has recorded a fault.
func (d *specDocument) includeAll(field decode.Value) (path string, roots []decode.Value) {
	if d.origin.payload {
		field.Faultf("names a file, which only the command line reads; put its contents in the spec, or use interlock apply")
		return "", nil
	}
	path = strings.TrimPrefix(field.Text(), "file://") // as the AWS CLI spells it
	if path == "" {
		field.Faultf("must name a file")
		return "", nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(d.origin.dir, path)
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		field.Faultf("%q %s", path, document.Unreadable(path, err).Message)
		return path, nil
	case info.IsDir():
		field.Faultf("%q is a folder, not a file", path)
		return path, nil
	}
	d.found.included = append(d.found.included, path)

	nodes, faults := document.ReadFile(path)
	if len(faults) > 0 {
		d.found.report.Add(faults...)
		return path, nil
	}
	if len(nodes) == 0 {
		field.Faultf("%q must hold one document, not 0", path)
	}
	for _, node := range nodes {
		roots = append(roots, d.root(node))
	}
	return path, roots
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// validateName allows what is safe in a workflow id, an AWS tag and a shell word.
func validateName(name string) error {
	switch {
	case name == "":
		return errors.New("is required")
	case !namePattern.MatchString(name):
		return fmt.Errorf("%.70q must be up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit", name)
	}
	return nil
}

func checkName(name decode.Value) {
	if err := validateName(name.Text()); err != nil {
		name.Faultf("%v", err)
	}
}

// checkSet checks a list whose items must match a pattern, described by want, and be distinct.
func checkSet(list decode.Value, pattern *regexp.Regexp, want string) {
	seen := map[string]bool{}
	for _, item := range list.Items() {
		text := item.Text()
		switch {
		case !pattern.MatchString(text):
			item.Faultf("%.60q is not %s", text, want)
		case seen[text]:
			item.Faultf("%s is listed twice", text)
		}
		seen[text] = true
	}
}
