package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// The annotations of a StatefulSet that give its recipe. The first two are those of earlier drain controllers.
const (
	scaledownAnnotation     = "statefulsets.kubernetes.io/scaledown-pod-template"
	drainerAnnotation       = "statefulsets.kubernetes.io/drainer-pod-template"
	verifyAnnotation        = "interlock/verify-pod-template"
	volumesAnnotation       = observed.AnnotationVolumes
	holdAnnotation          = "interlock/hold"
	serviceAnnotation       = "interlock/receivers-service"
	snapshotClassAnnotation = "interlock/snapshot-class"
)

// recipe is a config.Recipe in Kubernetes' types.
type recipe struct {
	Drain, Verify          *corev1.Pod
	Volumes                config.Volumes
	Service, SnapshotClass string
	// Hold is left out of the digest if it is unset, since running operations have stored digests without it.
	Hold config.Duration `json:",omitempty"`
}

func recipeOf(spec config.ScaleDown, set *appsv1.StatefulSet) (r recipe, summary observed.RecipeSummary) {
	var err error
	switch {
	case !spec.FromAnnotations:
		r, err = specRecipe(spec.Recipe)
	case drainAnnotation(set) == "":
		return r, observed.RecipeSummary{Fault: "it has no annotation " + scaledownAnnotation}
	default:
		r, err = annotatedRecipe(set)
	}
	if err != nil {
		return recipe{}, observed.RecipeSummary{Digest: "faulty", Fault: core.OneLine(err.Error())}
	}
	summary = observed.RecipeSummary{Digest: core.Digest(r), Service: r.Service, Verifies: r.Verify != nil, Volumes: cmp.Or(r.Volumes, config.VolumesRetain)}
	if spec.Watch && summary.Volumes != config.VolumesRetain {
		summary.Hold = cmp.Or(r.Hold, config.DefaultHold)
	}
	return r, summary
}

func specRecipe(from config.Recipe) (r recipe, err error) {
	pod := func(spec json.RawMessage) *corev1.Pod {
		if spec == nil {
			return nil
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: from.PodMetadata.Labels, Annotations: from.PodMetadata.Annotations}}
		err = errors.Join(err, json.Unmarshal(spec, &pod.Spec))
		return pod
	}
	r = recipe{pod(from.DrainPod), pod(from.VerifyPod), from.Volumes, from.Receivers.Service, from.SnapshotClass, from.Hold}
	return r, err
}

// drainAnnotation returns the key under which a set has its drain pod, or "".
func drainAnnotation(set *appsv1.StatefulSet) string {
	for _, key := range []string{scaledownAnnotation, drainerAnnotation} {
		if set.Annotations[key] != "" {
			return key
		}
	}
	return ""
}

func annotatedRecipe(set *appsv1.StatefulSet) (r recipe, err error) {
	value := func(key string) string { return strings.TrimSpace(set.Annotations[key]) }
	pod := func(key string, unmarshal func([]byte, *corev1.Pod) error) (*corev1.Pod, error) {
		pod := &corev1.Pod{}
		if err := unmarshal([]byte(set.Annotations[key]), pod); err != nil {
			return nil, fmt.Errorf("the annotation %s cannot be read: %w", key, err)
		}
		if len(pod.Spec.Containers) == 0 {
			return nil, fmt.Errorf("the annotation %s has no spec.containers", key)
		}
		return pod, nil
	}
	// The earlier controllers passed over unknown fields, so annotations in use may have some.
	if r.Drain, err = pod(drainAnnotation(set), func(text []byte, pod *corev1.Pod) error { return json.Unmarshal(text, pod) }); err != nil {
		return r, err
	}
	if value(verifyAnnotation) != "" {
		// A misspelt command would leave a check that checks nothing.
		if r.Verify, err = pod(verifyAnnotation, func(text []byte, pod *corev1.Pod) error { return yaml.UnmarshalStrict(text, pod) }); err != nil {
			return r, err
		}
	}
	if value(holdAnnotation) != "" {
		if err := r.Hold.UnmarshalText([]byte(value(holdAnnotation))); err != nil {
			return r, fmt.Errorf("the annotation %s: %w", holdAnnotation, err)
		}
	}
	r.Volumes, r.Service, r.SnapshotClass = config.Volumes(value(volumesAnnotation)), value(serviceAnnotation), value(snapshotClassAnnotation)
	switch {
	case !slices.Contains([]config.Volumes{"", config.VolumesRetain, config.VolumesDelete, config.VolumesSnapshot}, r.Volumes):
		err = fmt.Errorf("the annotation %s must be retain, delete or snapshot, not %.60q", volumesAnnotation, r.Volumes)
	case r.Volumes == config.VolumesDelete && r.Verify == nil:
		err = fmt.Errorf("%s: delete needs the annotation %s, since a drain's own exit code is no proof", volumesAnnotation, verifyAnnotation)
	case r.Service != "" && len(validation.IsDNS1123Label(r.Service)) > 0:
		err = fmt.Errorf("the annotation %s must be the name of a Service, not %.70q", serviceAnnotation, r.Service)
	}
	return r, err
}
