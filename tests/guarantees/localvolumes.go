package guarantees

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// HostOf returns the host name of the node on whose own disks a volume lives, or "" if it lives elsewhere.
func HostOf(volume *corev1.PersistentVolume) string {
	onDisk := volume.Spec.Local != nil || volume.Spec.HostPath != nil
	if !onDisk || volume.Spec.NodeAffinity == nil {
		return ""
	}
	for _, term := range volume.Spec.NodeAffinity.Required.NodeSelectorTerms {
		for _, match := range term.MatchExpressions {
			if match.Key == corev1.LabelHostname && match.Operator == corev1.NodeSelectorOpIn {
				return match.Values[0]
			}
		}
	}
	return ""
}

// trackVolume notes when a local volume has data that somebody has a claim to.
func (c *cluster) trackVolume(volume *corev1.PersistentVolume, change ClusterChange) {
	bound := !change.Removed && volume.Status.Phase == corev1.VolumeBound
	host := HostOf(volume)
	s, known := c.volumes[host][volume.UID]
	open := known && s.left.IsZero()
	switch {
	case host == "":
	case bound && !open:
		c.volumes.put(host, volume.UID, stay{name: volume.Name, came: change.At})
	case !bound && open:
		s.left = change.At
		c.volumes.put(host, volume.UID, s)
	}
}

// provenNoLocalData: an instance is not terminated by choice while a bound volume lives on its disks.
func (c *cluster) provenNoLocalData() (details []string) {
	for _, release := range c.cloud.releases {
		id := Subject(release)
		if c.rules.forced[id] || c.rules.waived[id] || c.mayEvict(id, "localVolumes") {
			continue
		}
		for _, s := range c.volumes[c.hostNames[id]] {
			if s.covers(release.At) {
				details = append(details, fmt.Sprintf("%s let %s go with the volume %s on its disks", release.By, id, s.name))
			}
		}
	}
	slices.Sort(details)
	return details
}
