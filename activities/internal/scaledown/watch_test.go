package scaledown

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestAnAbortIsRecordedOnItsSet(t *testing.T) {
	o, revision := newOrphan(t, 1), observed.SetRevision{UID: "uid-broker"}
	o.Settings.Kubernetes.WatchNamespaces = []string{"mq"}
	patch := func(text string) {
		_, err := o.client.AppsV1().StatefulSets("mq").Patch(t.Context(), "broker", types.MergePatchType, []byte(text), metav1.PatchOptions{})
		require.NoError(t, err)
	}
	patch(`{"metadata": {"annotations": {"statefulsets.kubernetes.io/scaledown-pod-template": "{}"}}}`)

	activitytest.OutlivesTemporal(t, o.Set, o.watchSets, func() string { return core.Digest(revision) }, func() {
		revision.Generation = 2
		patch(`{"metadata": {"generation": 2}}`)
	})
}
