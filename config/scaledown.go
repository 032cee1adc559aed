package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// KindScaleDown is the kind of a [ScaleDown].
const KindScaleDown = "ScaleDown"

// Volumes is what becomes of an ordinal's claims once it has been drained.
type Volumes string

// What may become of claims.
const (
	VolumesRetain   Volumes = "retain"
	VolumesDelete   Volumes = "delete"   // once the verify pod has passed
	VolumesSnapshot Volumes = "snapshot" // deleted, once a snapshot of each is ready
)

// ScaleDown moves the data off the ordinals that a StatefulSet no longer has.
type ScaleDown struct {
	Namespace   string `json:"namespace"`
	StatefulSet string `json:"statefulSet"`
	// Replicas is nil for an operation that never writes the StatefulSet, and only drains orphaned claims.
	Replicas *int32 `json:"replicas,omitempty"`
	// Watch keeps the operation running, to drain orphans as they appear.
	Watch bool `json:"watch,omitempty"`
	// FromAnnotations takes the [Recipe] from the StatefulSet.
	FromAnnotations bool `json:"fromAnnotations,omitempty"`
	Recipe
	// Checks must pass before each replica is removed, and before its claims are deleted.
	Checks []Check `json:"checks,omitempty"`
	// Attempts is how often one ordinal is drained and verified before a halt. The default is 3.
	Attempts int `json:"attempts,omitempty"`
	// Timeout bounds each pod, and each wait. The default is 30m.
	Timeout Duration `json:"timeout,omitempty"`
}

// Recipe says how an ordinal is emptied, and what follows.
type Recipe struct {
	Receivers Receivers `json:"receivers,omitzero"`
	// DrainPod and VerifyPod are Kubernetes pod specs.
	DrainPod  json.RawMessage `json:"drainPod,omitempty"`
	VerifyPod json.RawMessage `json:"verifyPod,omitempty"`
	// PodMetadata is for both pods.
	PodMetadata PodMetadata `json:"podMetadata,omitzero"`
	// Volumes is VolumesRetain by default.
	Volumes Volumes `json:"volumes,omitempty"`
	// SnapshotClass is the cluster's default one if empty.
	SnapshotClass string `json:"snapshotClass,omitempty"`
	// Hold is how long an operation that watches keeps drained claims before it deletes them. The default is [DefaultHold].
	Hold Duration `json:"hold,omitempty"`
}

// DefaultHold outlasts the five minutes for which autoscalers usually wait before they scale down again.
const DefaultHold = Duration(15 * time.Minute)

// Receivers are where a drain sends the data.
type Receivers struct {
	// Service, if given, must have a ready endpoint.
	Service string `json:"service,omitempty"`
}

// PodMetadata is what a pod has besides its spec.
type PodMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Kind returns [KindScaleDown].
func (*ScaleDown) Kind() string { return KindScaleDown }

// ID returns scaledown/NAMESPACE/STATEFULSET.
func (s *ScaleDown) ID() string { return "scaledown/" + s.Namespace + "/" + s.StatefulSet }

// LongRunning reports whether it watches.
func (s *ScaleDown) LongRunning() bool { return s.Watch }

// WithDefaults returns s with its limits at their defaults, where they are unset.
func (s ScaleDown) WithDefaults() ScaleDown {
	s.Attempts, s.Timeout = cmp.Or(s.Attempts, 3), cmp.Or(s.Timeout, Duration(30*time.Minute))
	return s
}

// MarshalJSON encodes the spec with its kind.
func (s ScaleDown) MarshalJSON() ([]byte, error) {
	type fields ScaleDown
	return json.Marshal(struct {
		Kind string `json:"kind"`
		fields
	}{KindScaleDown, fields(s)})
}

const (
	maxAttempts   = 100
	maxPodTimeout = Duration(7 * 24 * time.Hour)
)

func (s *ScaleDown) read(doc *specDocument) {
	doc.decode(s, "drainPod", "verifyPod", "checks")
	s.Checks = readChecks(doc.Get("checks"))
	doc.Get("namespace").Require()
	doc.Get("statefulSet").Require()
	checkText(doc.Get("namespace"), validateLabelName)
	checkText(doc.Get("statefulSet"), validateObjectName)
	switch replicas := doc.Get("replicas"); {
	case s.Replicas == nil:
	case *s.Replicas < 0:
		replicas.Faultf("must not be negative")
	case s.Watch:
		replicas.Faultf("does not apply with watch, which leaves the scaling to others")
	}
	if attempts := doc.Get("attempts"); attempts.Present() && (s.Attempts < 1 || s.Attempts > maxAttempts) {
		attempts.Faultf("must be from 1 to %d", maxAttempts)
	}
	if s.Timeout != 0 && (s.Timeout < Duration(time.Second) || s.Timeout > maxPodTimeout) {
		doc.Get("timeout").Faultf("must be between 1s and %s", maxPodTimeout)
	}
	if !s.FromAnnotations {
		s.Recipe.read(doc.Value)
		deletes := s.Volumes == VolumesDelete || s.Volumes == VolumesSnapshot
		if s.Hold != 0 && (!s.Watch || !deletes) {
			doc.Get("hold").Faultf("applies only with watch, and volumes: delete or snapshot")
		}
		return
	}
	forbid(doc.Value, "does not apply with fromAnnotations, which reads it from the StatefulSet",
		"receivers", "drainPod", "verifyPod", "podMetadata", "volumes", "snapshotClass", "hold")
}

func (r *Recipe) read(v decode.Value) {
	if !v.Get("drainPod").Present() {
		v.Get("drainPod").Faultf("is required, unless fromAnnotations is set")
	}
	r.DrainPod, r.VerifyPod = readPod(v.Get("drainPod")), readPod(v.Get("verifyPod"))
	checkText(v.Get("receivers", "service"), validateLabelName)
	checkText(v.Get("snapshotClass"), validateObjectName)
	v.Get("volumes").OneOf(string(VolumesRetain), string(VolumesDelete), string(VolumesSnapshot))
	if r.Volumes == VolumesDelete && r.VerifyPod == nil {
		v.Get("volumes").Faultf("delete needs verifyPod, since a drain's own exit code is no proof; or use snapshot")
	}
	if r.SnapshotClass != "" && r.Volumes != VolumesSnapshot {
		v.Get("snapshotClass").Faultf("applies only with volumes: snapshot")
	}
}

// checkText validates a field that may be left out.
func checkText(field decode.Value, validate func(string) error) {
	if err := validate(field.Text()); field.Present() && err != nil {
		field.Faultf("%v", err)
	}
}

// validateLabelName is for a namespace, a Service or a container.
func validateLabelName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%.70q must be up to 63 lower-case letters, digits and dashes, with no dash at either end", name)
	}
	return nil
}

func validateObjectName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) == 0 {
		return nil
	}
	if strings.Contains(name, "/") {
		return errors.New("must be a bare name, with no kind or namespace before it")
	}
	return fmt.Errorf("%.70q must be lower-case letters, digits, dots and dashes, as Kubernetes names are", name)
}

func (s *ScaleDown) within(l Limits) error {
	return cmp.Or(l.Namespace(s.Namespace), l.checks(s.Checks))
}
