package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// KindRelease is the kind of a [Release].
const KindRelease = "Release"

// These keep a release's record and its status well within one payload.
const (
	mostReleaseSteps = 50
	mostReleaseSpecs = 200
)

// Release takes the steps of one version of a product in order.
type Release struct {
	Region string `json:"region"`
	Name   string `json:"name"`
	// Version is required, unless there is Undo.
	Version string        `json:"version,omitempty"`
	Steps   []ReleaseStep `json:"steps,omitempty"`
	// Rollback returns the services to what served before, if the release fails or is aborted.
	Rollback bool `json:"rollback,omitempty"`
	// Undo takes back the deploys of the latest version, in place of any steps.
	Undo *ReleaseUndo `json:"undo,omitempty"`
}

// ReleaseUndo asks for a rollback.
type ReleaseUndo struct {
	// Version, if set, has the rollback refused unless that is the latest version.
	Version string `json:"version,omitempty"`
}

// ReleaseStep has exactly one of Apply, Approve and Checks.
type ReleaseStep struct {
	Name string `json:"name"`
	// Apply has specs that run side by side.
	Apply   Specs     `json:"apply,omitempty"`
	Approve *Approval `json:"approve,omitempty"`
	Checks  []Check   `json:"checks,omitempty"`
	// For is how long the checks must pass. Without it they must pass once.
	For Duration `json:"for,omitempty"`
	// FailAfter is how long a check must fail before the release does. The default is 1m.
	FailAfter Duration `json:"failAfter,omitempty"`
	// Timeout is how long the checks may not pass, in all. The default is 15m.
	Timeout Duration `json:"timeout,omitempty"`
}

// Approval has a release wait for a person.
type Approval struct {
	// Timeout fails the release if nobody has answered by then. The default is 24h.
	Timeout Duration `json:"timeout,omitempty"`
}

// Kind returns [KindRelease].
func (*Release) Kind() string { return KindRelease }

// ID returns release/REGION/NAME. It has no version, so that two versions never run at once.
func (r *Release) ID() string { return strings.Join([]string{"release", r.Region, r.Name}, "/") }

// LongRunning returns false: the operation ends once the version is released.
func (*Release) LongRunning() bool { return false }

// WithDefaults returns s with its timeout at the default, if it is unset.
func (s ReleaseStep) WithDefaults() ReleaseStep {
	if s.Approve != nil {
		s.Approve = &Approval{Timeout: cmp.Or(s.Approve.Timeout, Duration(24*time.Hour))}
	}
	if len(s.Checks) > 0 {
		s.FailAfter = cmp.Or(s.FailAfter, Duration(time.Minute))
		s.Timeout = cmp.Or(s.Timeout, Duration(15*time.Minute))
	}
	return s
}

// MarshalJSON encodes the spec with its kind.
func (r Release) MarshalJSON() ([]byte, error) {
	type fields Release
	return json.Marshal(struct {
		Kind string `json:"kind"`
		fields
	}{KindRelease, fields(r)})
}

// WithInner returns a spec, followed by those that it applies if it is a [Release].
func WithInner(spec Spec) []Spec {
	all := []Spec{spec}
	if release, is := spec.(*Release); is {
		for _, step := range release.Steps {
			all = append(all, step.Apply...)
		}
	}
	return all
}

// Unordered reports whether specs that start together could deploy a service before its migration has run.
func Unordered(specs []Spec) bool {
	has := func(kind string) bool {
		return slices.ContainsFunc(specs, func(spec Spec) bool { return spec.Kind() == kind })
	}
	return has(KindMigration) && has(KindDeploy)
}

func (r *Release) read(doc *specDocument) {
	doc.decode(r, "steps")
	r.Region = doc.region()
	checkName(doc.Get("name"))
	if r.Undo != nil {
		forbid(doc.Value, "does not apply with undo", "version", "steps", "rollback")
		checkText(doc.Get("undo", "version"), validateVersion)
		return
	}
	if doc.Get("version").Require() {
		checkText(doc.Get("version"), validateVersion)
	}
	r.readSteps(doc)
}

var versionPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,127}$`)

// validateVersion allows a semantic version and a commit, and only what is safe in a shell word.
func validateVersion(version string) error {
	if !versionPattern.MatchString(version) {
		const message = "%.140q must be up to 128 letters, digits, dots, dashes, pluses and underscores, starting with a letter or digit"
		return fmt.Errorf(message, version)
	}
	return nil
}

func (r *Release) readSteps(doc *specDocument) {
	list := doc.Get("steps")
	items := list.Items()
	if len(items) == 0 || len(items) > mostReleaseSteps {
		list.Faultf("must list between 1 and %d steps", mostReleaseSteps)
		return
	}
	named := map[string]bool{}
	for _, item := range items {
		step := r.readStep(doc, item)
		if named[step.Name] {
			item.Get("name").Faultf("is the name of an earlier step")
		}
		named[step.Name] = true
		r.Steps = append(r.Steps, step)
	}
	if inner := len(WithInner(r)) - 1; inner > mostReleaseSpecs {
		list.Faultf("must apply at most %d specs in all, not %d", mostReleaseSpecs, inner)
	}
}

func (r *Release) readStep(doc *specDocument, v decode.Value) (step ReleaseStep) {
	v.Decode(&step, "apply", "files", "checks")
	checkName(v.Get("name"))
	applies := v.Get("apply").Written() || v.Get("files").Written()
	approves := v.Get("approve").Written()
	bakes := v.Get("checks").Written()

	switch {
	case applies && !approves && !bakes:
		step.Apply = r.readStepSpecs(doc, v)
	case approves && !applies && !bakes:
		step.Approve = cmp.Or(step.Approve, &Approval{})
	case bakes && !applies && !approves:
		step.Checks = readChecks(v.Get("checks"))
		if len(step.Checks) == 0 {
			v.Get("checks").Faultf("must list at least one check")
		}
		return step
	default:
		v.Faultf("needs exactly one of apply (or files), approve and checks")
		return step
	}
	forbid(v, "applies only to a step with checks", "for", "failAfter", "timeout")
	return step
}

func (r *Release) readStepSpecs(doc *specDocument, step decode.Value) (specs Specs) {
	var inner []*specDocument
	for _, item := range step.Get("apply").Items() {
		inner = append(inner, doc.inner(item, r.Region, doc.origin.dir))
	}
	for _, file := range step.Get("files").Items() {
		path, roots := doc.includeAll(file)
		doc.found.steps = append(doc.found.steps, path)
		for _, root := range roots {
			inner = append(inner, doc.inner(root, r.Region, filepath.Dir(path)))
		}
	}
	if len(step.Get("apply").Items())+len(step.Get("files").Items()) == 0 {
		step.Faultf("must apply at least one spec")
	}

	ids := map[string]bool{}
	for _, one := range inner {
		spec := readStepSpec(one)
		if spec == nil {
			continue
		}
		if ids[spec.ID()] {
			one.Faultf("%q is already in this step", spec.ID())
		}
		ids[spec.ID()] = true
		specs = append(specs, spec)
	}
	if Unordered(specs) {
		step.Faultf("has a Migration and a Deploy, which would run side by side; give each a step of its own")
	}
	return specs
}

func readStepSpec(doc *specDocument) Spec {
	// This comes first, since a file could name itself.
	if kind := doc.Get("kind"); kind.Text() == KindRelease {
		kind.Faultf("must not be Release inside another release")
		return nil
	}
	spec := doc.spec()
	if spec != nil && spec.LongRunning() {
		doc.Faultf("%s never ends, so it cannot be a step; apply it by itself", spec.ID())
	}
	if deploy, is := spec.(*Deploy); is && deploy.Undo != nil {
		doc.Get("undo").Faultf("does not apply inside a release; use interlock rollback")
	}
	return spec
}

func (r *Release) within(l Limits) error {
	err := l.Region(r.Region)
	for _, step := range r.Steps {
		err = cmp.Or(err, l.checks(step.Checks))
		for _, spec := range step.Apply {
			err = cmp.Or(err, spec.within(l))
		}
	}
	return err
}
