package kube

import (
	"context"
	"encoding/json"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	snapshotAPI = "snapshot.storage.k8s.io/v1"
	// takenUnderAnnotation holds the UID of the lock pod under which a snapshot was taken.
	takenUnderAnnotation = "interlock/taken-under"
)

// volumeSnapshot has the few fields that are needed of a type that client-go lacks.
type volumeSnapshot struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Source struct {
			Claim string `json:"persistentVolumeClaimName"`
		} `json:"source"`
		Class string `json:"volumeSnapshotClassName,omitempty"`
	} `json:"spec"`
	Status struct {
		ReadyToUse bool `json:"readyToUse"`
		Error      struct {
			Message string `json:"message"`
		} `json:"error"`
	} `json:"status,omitzero"`
}

// snapshotName is new for each lock and claim, so that no earlier snapshot counts, and no retry makes a second.
func snapshotName(claim observed.Claim, lockUID string) string {
	const room = 200
	return strings.TrimRight(claim.Name[:min(len(claim.Name), room)], ".-") + "-" + core.Digest(claim.UID + lockUID)[:10]
}

func (s *Set) snapshots(verb string) *rest.Request {
	return s.cluster.client.CoreV1().RESTClient().Verb(verb).AbsPath("/apis", snapshotAPI).Namespace(s.Namespace).Resource("volumesnapshots").
		SetHeader("Accept", runtime.ContentTypeJSON).SetHeader("Content-Type", runtime.ContentTypeJSON)
}

// readSnapshots reads those taken under each lock whose pod has passed. One that cannot be read is not ready.
func (s *Set) readSnapshots(ctx context.Context) {
	for _, ordinal := range s.Ordinals {
		if lock := ordinal.Lock(); s.Recipe.Volumes != config.VolumesSnapshot || lock == nil || !lock.Passed {
			continue
		}
		for _, claim := range pointers(ordinal.Claims) {
			name, read := snapshotName(*claim, ordinal.Pod.UID), volumeSnapshot{}
			reply := s.snapshots("GET").Name(name).Do(ctx)
			body, _ := reply.Raw() // Error gives the same, with the server's own words.
			err := reply.Error()
			if apierrors.IsNotFound(err) {
				continue
			}
			if err == nil {
				err = json.Unmarshal(body, &read)
			}
			if claim.Snapshot = read.describe(name, claim.Name, ordinal.Pod.UID); err != nil {
				claim.Snapshot = &observed.Snapshot{Name: name, Error: problem("get it", err).Error()}
			}
		}
	}
}

func (v volumeSnapshot) describe(name, claim, lockUID string) *observed.Snapshot {
	switch {
	case v.Metadata.DeletionTimestamp != nil:
		return &observed.Snapshot{Name: name, Error: "it is being deleted"}
	case v.Spec.Source.Claim != claim || v.Metadata.Annotations[takenUnderAnnotation] != lockUID:
		return &observed.Snapshot{Name: name, Error: "it is not the one that Interlock asked for"}
	}
	return &observed.Snapshot{Name: name, Ready: v.Status.ReadyToUse, Error: core.Clip(core.OneLine(v.Status.Error.Message), maxDetail)}
}

// Snapshot asks for a snapshot of each of a locked ordinal's claims.
func (s *Set) Snapshot(ctx context.Context, ordinal observed.Ordinal) error {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	for _, claim := range ordinal.Claims {
		snapshot := volumeSnapshot{
			TypeMeta: metav1.TypeMeta{APIVersion: snapshotAPI, Kind: "VolumeSnapshot"},
			Metadata: metav1.ObjectMeta{Name: snapshotName(claim, ordinal.Pod.UID), Annotations: map[string]string{takenUnderAnnotation: ordinal.Pod.UID}},
		}
		snapshot.Spec.Source.Claim, snapshot.Spec.Class = claim.Name, s.recipe.SnapshotClass
		body, err := json.Marshal(snapshot)
		if err != nil {
			return err
		}
		switch err := s.snapshots("POST").Body(body).Do(ctx).Error(); {
		case apierrors.IsNotFound(err):
			return core.Blockedf(core.SnapshotPending, "the cluster does not serve %s", snapshotAPI).
				WithRemedy("Install the VolumeSnapshot CRDs and their controller.", core.ProofDrained).Err()
		case err != nil && !apierrors.IsAlreadyExists(err):
			return writeProblem("snapshot the claim "+claim.Name, err)
		}
	}
	return nil
}
