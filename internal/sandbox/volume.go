package sandbox

import (
	"slices"
	"strings"
	"time"
)

// Volume is an EBS volume on an instance.
type Volume struct {
	ID, InstanceID string
	// State is its attachment's: attaching or attached.
	State string
}

// disks is the state of EBS.
type disks struct {
	// volumes holds those that SetVolume has named, and added those of each instance other than its root.
	volumes store[Volume]
	added   index

	snapshots  store[Snapshot]
	pending    schedule
	onSnapshot func(Snapshot) string
}

// RootVolume is the id of the volume that an instance has from the start, attached.
func RootVolume(instanceID string) string { return "vol-" + strings.TrimPrefix(instanceID, "i-") }

// SetVolume adds a volume to an instance, or sets the state of its attachment.
// The first state given to a volume is part of the scene, which no read misses.
func (c *Cloud) SetVolume(instanceID, volumeID, state string) {
	defer c.lock()()
	must(c.instances.get(c.now, instanceID))
	volume := Volume{ID: volumeID, InstanceID: instanceID, State: state}
	if c.ebs.volumes.put(c.now, volumeID, volume) {
		c.ebs.volumes.backdate(volumeID)
		if volumeID != RootVolume(instanceID) {
			c.ebs.added.add(instanceID, volumeID)
		}
	}
	c.note(Change{Volume: &volume})
}

func (c *Cloud) volumeExists(id string) bool {
	owner := "i-" + strings.TrimPrefix(id, "vol-")
	_, isRoot := c.instances.get(c.now, owner)
	_, isSet := c.ebs.volumes.get(c.now, id)
	return isSet || isRoot && id == RootVolume(owner)
}

type mappingXML struct {
	Device   string `xml:"deviceName"`
	VolumeID string `xml:"ebs>volumeId"`
	State    string `xml:"ebs>status"`
}

// device names the place of an instance's nth volume. The root is at 0.
func device(n int) string { return "/dev/xvd" + string(rune('a'+n)) }

func (c *Cloud) mappingsXML(at time.Time, instanceID string) (mappings []mappingXML) {
	for n, id := range slices.Concat([]string{RootVolume(instanceID)}, c.ebs.added[instanceID]) {
		mapping := mappingXML{Device: device(n), VolumeID: id, State: "attached"}
		if volume, isSet := c.ebs.volumes.get(at, id); isSet {
			mapping.State = volume.State
		}
		mappings = append(mappings, mapping)
	}
	return mappings
}
