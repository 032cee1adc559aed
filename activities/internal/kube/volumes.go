package kube

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/observed"
)

// ViewVolumes gives a node that has its pods the volumes that are attached to it or live on it, as the view has them.
func (c *Cluster) ViewVolumes(ctx context.Context, node *observed.Node) error {
	if err := await(ctx, c.view.volumes, "persistent volumes", c.client.CoreV1().PersistentVolumes().List); err != nil {
		return err
	}
	if err := await(ctx, c.view.attachments, "volume attachments", c.client.StorageV1().VolumeAttachments().List); err != nil {
		return err
	}
	addLocalVolumes(node, indexed[corev1.PersistentVolume](c.view.volumes, byHost, hostNamesOf(node)...))
	return c.addAttached(ctx, node, indexed[storagev1.VolumeAttachment](c.view.attachments, byHost, node.Name))
}

// ReadVolumes is ViewVolumes for a proof.
func (c *Cluster) ReadVolumes(ctx context.Context, node *observed.Node, since time.Time) error {
	volumes, _, err := c.liveVolumes.Since(ctx, since)
	if err != nil {
		return err
	}
	attachments, _, err := c.liveAttachments.Since(ctx, since)
	if err != nil {
		return err
	}
	addLocalVolumes(node, volumes)
	return c.addAttached(ctx, node, attachments)
}

// listLocalVolumes leaves out the volumes that are pinned to no node.
func (c *Cluster) listLocalVolumes(ctx context.Context) ([]*corev1.PersistentVolume, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	list, err := c.client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err := listed("list persistent volumes", list, err); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pointers(list.Items), func(volume *corev1.PersistentVolume) bool { return len(pinnedTo(volume)) == 0 }), nil
}

func (c *Cluster) listAttachments(ctx context.Context) ([]*storagev1.VolumeAttachment, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	list, err := c.client.StorageV1().VolumeAttachments().List(ctx, metav1.ListOptions{})
	if err := listed("list volume attachments", list, err); err != nil {
		return nil, err
	}
	return pointers(list.Items), nil
}

// pinnedTo returns the values to which a bound volume's node affinity holds it. For a volume on a node's
// own disks, whatever its driver, one is that node's name. For an EBS volume it is only a zone.
func pinnedTo(volume *corev1.PersistentVolume) (values []string) {
	affinity := volume.Spec.NodeAffinity
	if volume.Spec.ClaimRef == nil || volume.Status.Phase == corev1.VolumeReleased || affinity == nil || affinity.Required == nil {
		return nil
	}
	for _, term := range affinity.Required.NodeSelectorTerms {
		for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if requirement.Operator == corev1.NodeSelectorOpIn && len(requirement.Values) == 1 {
				values = append(values, requirement.Values[0])
			}
		}
	}
	return values
}

func hostNamesOf(node *observed.Node) []string { return []string{node.Name, node.Hostname} }

// addLocalVolumes leaves out the ephemeral ones, which end with their pods in any case.
func addLocalVolumes(node *observed.Node, volumes []*corev1.PersistentVolume) {
	for _, volume := range volumes {
		onNode := slices.ContainsFunc(pinnedTo(volume), func(value string) bool { return slices.Contains(hostNamesOf(node), value) })
		if !onNode {
			continue
		}
		claim := volume.Spec.ClaimRef
		ephemeral := slices.ContainsFunc(node.Pods, func(pod observed.Pod) bool {
			return pod.Namespace == claim.Namespace && slices.Contains(pod.EphemeralClaims, claim.Name)
		})
		if !ephemeral {
			node.LocalVolumes = append(node.LocalVolumes, volume.Name+" (claim "+claim.Namespace+"/"+claim.Name+")")
		}
	}
	slices.Sort(node.LocalVolumes)
	node.LocalVolumes = slices.Compact(node.LocalVolumes)
}

// addAttached adds the volumes that will detach, which are those that no pod on the node still uses.
func (c *Cluster) addAttached(ctx context.Context, node *observed.Node, attachments []*storagev1.VolumeAttachment) error {
	for _, attachment := range attachments {
		if volume := attachment.Spec.Source.PersistentVolumeName; attachment.Spec.NodeName == node.Name && volume != nil {
			node.Volumes = append(node.Volumes, *volume)
		}
	}
	slices.Sort(node.Volumes)
	if len(node.Volumes) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, pod := range node.Pods {
		for _, name := range slices.Concat(pod.Claims, pod.EphemeralClaims) {
			claim, err := got(c.client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{}))
			if apierrors.IsNotFound(err) {
				continue
			}
			if err != nil {
				return problem("get the claim "+pod.Namespace+"/"+name, err)
			}
			node.Volumes = slices.DeleteFunc(node.Volumes, func(volume string) bool { return volume == claim.Spec.VolumeName })
		}
	}
	return nil
}
