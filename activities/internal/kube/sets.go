package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// fewReceivers is enough to name one that is not the departing pod.
const fewReceivers = 2

// Set is a StatefulSet as the API server had it. Its writes fail if what they rest on has changed since.
type Set struct {
	observed.StatefulSet
	cluster *Cluster
	// owner is this installation.
	owner  string
	object *appsv1.StatefulSet
	recipe recipe
	*namespace
}

// namespace is one read of what a scale-down needs, which all those of a namespace share.
type namespace struct {
	sets   []appsv1.StatefulSet
	claims map[string]*corev1.PersistentVolumeClaim
	pods   map[string]*corev1.Pod
}

// ReadSet asks the API server, by reads that began at since or later. A set that does not exist has no UID.
func (c *Cluster) ReadSet(ctx context.Context, spec config.ScaleDown, owner string, since time.Time) (*Set, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*callTimeout)
	defer cancel()
	shared, _ := c.namespaces.LoadOrStore(spec.Namespace, &poll.Shared[*namespace]{Read: func(ctx context.Context) (*namespace, error) {
		return c.readNamespace(ctx, spec.Namespace)
	}})
	all, _, err := shared.(*poll.Shared[*namespace]).Since(ctx, since)
	if err != nil {
		return nil, err
	}
	s := &Set{StatefulSet: observed.StatefulSet{SetName: observed.SetOf(spec)}, cluster: c, owner: owner, namespace: all}
	if i := slices.IndexFunc(all.sets, func(set appsv1.StatefulSet) bool { return set.Name == spec.StatefulSet }); i >= 0 {
		s.object = &all.sets[i]
		s.recipe, s.Recipe = recipeOf(spec, s.object)
		s.describe()
	}
	s.describeOrdinals()
	if s.Recipe.Service != "" {
		if s.Endpoints, err = c.readyEndpoints(ctx, s.Namespace, s.Recipe.Service); err != nil {
			s.EndpointsFault = err.Error()
		}
	}
	s.readSnapshots(ctx)
	return s, nil
}

// readNamespace reads the claims before the pods. A release changes them in the same order, so a
// lock that is seen to hold did so at the claims' resource versions.
func (c *Cluster) readNamespace(ctx context.Context, name string) (*namespace, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*callTimeout)
	defer cancel()
	sets, err := c.listSets(ctx, name)
	if err != nil {
		return nil, err
	}
	claims, err := c.client.CoreV1().PersistentVolumeClaims(name).List(ctx, metav1.ListOptions{})
	if err := listed("list the claims in "+name, claims, err); err != nil {
		return nil, err
	}
	pods, err := c.client.CoreV1().Pods(name).List(ctx, metav1.ListOptions{})
	if err := listed("list the pods in "+name, pods, err); err != nil {
		return nil, err
	}
	all := &namespace{sets, map[string]*corev1.PersistentVolumeClaim{}, map[string]*corev1.Pod{}}
	for _, claim := range pointers(claims.Items) {
		all.claims[claim.Name] = claim
	}
	for _, pod := range pointers(pods.Items) {
		all.pods[pod.Name] = pod
	}
	return all, nil
}

func (c *Cluster) listSets(ctx context.Context, namespace string) ([]appsv1.StatefulSet, error) {
	sets, err := c.client.AppsV1().StatefulSets(namespace).List(ctx, metav1.ListOptions{})
	if err := listed("list the StatefulSets in "+namespace, sets, err); err != nil {
		return nil, err
	}
	return sets.Items, nil
}

// AnnotatedSet is a StatefulSet that asks to be watched.
type AnnotatedSet struct {
	observed.SetName
	Revision observed.SetRevision
	// AbortedAt is what [Cluster.RecordAbort] last wrote.
	AbortedAt string
}

// AnnotatedSets returns the StatefulSets of a namespace that have a drain pod in their annotations.
func (c *Cluster) AnnotatedSets(ctx context.Context, namespace string) ([]AnnotatedSet, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	sets, err := c.listSets(ctx, namespace)
	var found []AnnotatedSet
	for _, set := range pointers(sets) {
		if drainAnnotation(set) != "" {
			name := observed.SetName{Namespace: namespace, Name: set.Name}
			found = append(found, AnnotatedSet{SetName: name, Revision: revisionOf(set), AbortedAt: set.Annotations[abortedAnnotation]})
		}
	}
	return found, err
}

func revisionOf(set *appsv1.StatefulSet) observed.SetRevision {
	return observed.SetRevision{UID: string(set.UID), Generation: set.Generation}
}

// extent is the set's revision and ordinals, and nothing else.
func extent(set *appsv1.StatefulSet) observed.StatefulSet {
	return observed.StatefulSet{
		SetName: observed.SetName{Namespace: set.Namespace, Name: set.Name}, SetRevision: revisionOf(set),
		Start: int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start), Replicas: int(ptr.Deref(set.Spec.Replicas, 1)),
	}
}

func (s *Set) describe() {
	summary := s.Recipe
	s.StatefulSet = extent(s.object)
	s.Recipe, s.Templates = summary, len(s.object.Spec.VolumeClaimTemplates)
	policy := s.object.Spec.PersistentVolumeClaimRetentionPolicy
	s.AutoDeletes = policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	s.Manager = replicasManager(s.object)
	// `kubectl apply` has other names, or else no subresource, and is as likely a pipeline's.
	s.ByHand = slices.Contains([]string{"kubectl scale", "kubectl-edit", "kubectl-patch"}, s.Manager)
}

func (c *Cluster) readyEndpoints(ctx context.Context, namespace, service string) ([]string, error) {
	list, err := c.client.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service})
	if err := listed("list the endpoints of "+service, list, err); err != nil {
		return nil, err
	}
	var names []string
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			// With publishNotReadyAddresses every endpoint is ready, and only serving tells the truth.
			state := endpoint.Conditions
			if !ptr.Deref(state.Ready, true) || !ptr.Deref(state.Serving, true) || ptr.Deref(state.Terminating, false) {
				continue
			}
			names = append(names, cmp.Or(ptr.Deref(endpoint.TargetRef, corev1.ObjectReference{}).Name, strings.Join(endpoint.Addresses, ",")))
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), fewReceivers)], nil
}

// Scale sets the replicas, unless the set's spec has changed since it was read.
func (s *Set) Scale(ctx context.Context, replicas int) error {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	sets, changed := s.cluster.client.AppsV1().StatefulSets(s.Namespace), false
	// The resource version moves with the status too, which is no reason to stop.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		now, err := got(sets.Get(ctx, s.Name, metav1.GetOptions{}))
		if changed = apierrors.IsNotFound(err) || err == nil && revisionOf(now) != s.SetRevision; changed || err != nil {
			return err
		}
		_, err = sets.UpdateScale(ctx, s.Name, scaleOf(now, replicas), metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
	if changed {
		return core.Stalef("%s has changed", s.SetName).Err()
	}
	return writeProblem("scale "+s.String(), err)
}
