package kube

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// abortedAnnotation is on a StatefulSet, and stands for the revision at which its operation was aborted.
const abortedAnnotation = "interlock/aborted"

// Retain records on an ordinal's claims that they are to be kept. That also fails any delete that is on its way.
func (s *Set) Retain(ctx context.Context, ordinal observed.Ordinal) error {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	claims := s.cluster.client.CoreV1().PersistentVolumeClaims(s.Namespace)
	for _, claim := range ordinal.Claims {
		patch := metadataPatch{
			ResourceVersion: s.claims[claim.Name].ResourceVersion,
			Annotations:     map[string]string{observed.AnnotationVolumes: string(config.VolumesRetain)},
		}
		_, err := claims.Patch(ctx, claim.Name, types.MergePatchType, patch.encode(), metav1.PatchOptions{FieldManager: fieldManager})
		if err != nil {
			return writeProblem("annotate the claim "+claim.Name, err)
		}
	}
	return nil
}

// RecordAbort writes on a StatefulSet the revision at which its operation was aborted. With "" it removes that record.
func (c *Cluster) RecordAbort(ctx context.Context, set observed.SetName, revision string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var patch struct {
		Metadata struct {
			// In a merge patch, null removes a key.
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]*string{abortedAnnotation: nil}
	if revision != "" {
		patch.Metadata.Annotations[abortedAnnotation] = &revision
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = c.client.AppsV1().StatefulSets(set.Namespace).Patch(ctx, set.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	return writeProblem("annotate the StatefulSet "+set.String(), ignoreNotFound(err))
}
