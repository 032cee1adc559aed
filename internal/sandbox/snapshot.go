package sandbox

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Snapshot is an EBS snapshot.
type Snapshot struct {
	// State is pending, completed or error.
	ID, VolumeID, State string
	Description         string
	Tags                Tags
	// Started is the moment whose data it has.
	Started time.Time
}

// Snapshots returns every snapshot as it truly is, oldest first.
func (c *Cloud) Snapshots() []Snapshot {
	defer c.lock()()
	return c.ebs.snapshots.list(c.now, every)
}

// OnSnapshot decides the state of a snapshot that has had its CommandTime; without it they
// complete. It is asked again for as long as it says pending, and must not call the cloud.
func (c *Cloud) OnSnapshot(decide func(Snapshot) (state string)) {
	defer c.lock()()
	c.ebs.onSnapshot = decide
}

func (c *Cloud) advanceSnapshots() {
	for _, snapshot := range c.ebs.snapshots.among(c.now, c.ebs.pending.due(c.now.Add(-c.options.CommandTime)), every) {
		state := "completed"
		if c.ebs.onSnapshot != nil {
			state = c.ebs.onSnapshot(snapshot)
		}
		if state == "pending" {
			c.ebs.pending.add(snapshot.Started, snapshot.ID)
			continue
		}
		snapshot.State = state
		c.putSnapshot(snapshot)
	}
}

type snapshotXML struct {
	ID          string    `xml:"snapshotId"`
	VolumeID    string    `xml:"volumeId"`
	State       string    `xml:"status"`
	Owner       string    `xml:"ownerId"`
	Started     time.Time `xml:"startTime"`
	Description string    `xml:"description"`
	Tags        []tagXML  `xml:"tagSet>item"`
}

func (s Snapshot) xml() snapshotXML {
	return snapshotXML{s.ID, s.VolumeID, s.State, account, s.Started.UTC(), s.Description, s.Tags.xml()}
}

// createSnapshot takes no client token, so each repeat makes another.
func (c *Cloud) createSnapshot(call request) (any, error) {
	volumeID := call.text("VolumeId")
	if !c.volumeExists(volumeID) {
		return nil, refuse("InvalidVolume.NotFound", "The volume '%s' does not exist.", volumeID)
	}
	tags, err := call.tagSpecifications("snapshot")
	if err != nil {
		return nil, err
	}
	return c.startSnapshot(volumeID, call.text("Description"), tags).xml(), nil
}

func (c *Cloud) startSnapshot(volumeID, description string, tags Tags) Snapshot {
	snapshot := Snapshot{ID: c.hexID("snap"), VolumeID: volumeID, State: "pending", Description: description, Tags: tags, Started: c.now}
	c.putSnapshot(snapshot)
	return snapshot
}

// createSnapshots takes those of an instance's volumes at one moment. It has no client token either.
func (c *Cloud) createSnapshots(call request) (any, error) {
	instanceID := call.text("InstanceSpecification.InstanceId")
	if _, found := c.instances.get(c.now, instanceID); !found {
		return nil, refuse("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", instanceID)
	}
	excluded := call.texts("InstanceSpecification.ExcludeDataVolumeId")
	if slices.Contains(excluded, RootVolume(instanceID)) {
		return nil, refuse("InvalidParameterValue", "The root volume cannot be excluded as a data volume.")
	}
	if call.text("InstanceSpecification.ExcludeBootVolume") == "true" {
		excluded = append(excluded, RootVolume(instanceID))
	}
	tags, err := call.tagSpecifications("snapshot")
	if err != nil {
		return nil, err
	}
	var reply struct {
		Items []snapshotXML `xml:"snapshotSet>item"`
	}
	for _, mapping := range c.mappingsXML(c.now, instanceID) {
		if !slices.Contains(excluded, mapping.VolumeID) {
			reply.Items = append(reply.Items, c.startSnapshot(mapping.VolumeID, call.text("Description"), tags).xml())
		}
	}
	return reply, nil
}

// describeVolumes simulates only a read by id.
func (c *Cloud) describeVolumes(call request) (any, error) {
	type volumeXML struct {
		ID         string `xml:"volumeId"`
		InstanceID string `xml:"attachmentSet>item>instanceId"`
	}
	var reply struct {
		Items []volumeXML `xml:"volumeSet>item"`
	}
	for _, id := range call.texts("VolumeId") {
		if !c.volumeExists(id) {
			return nil, refuse("InvalidVolume.NotFound", "The volume '%s' does not exist.", id)
		}
		volume, _ := c.ebs.volumes.get(c.now, id) // A root volume need not be there.
		reply.Items = append(reply.Items, volumeXML{id, cmp.Or(volume.InstanceID, "i-"+strings.TrimPrefix(id, "vol-"))})
	}
	return reply, nil
}

func (c *Cloud) describeSnapshots(call request) (any, error) {
	at, ids, owners := c.readTime(), call.texts("SnapshotId"), call.texts("Owner")
	for _, id := range ids {
		if _, found := c.ebs.snapshots.get(at, id); !found {
			return nil, refuse("InvalidSnapshot.NotFound", "The snapshot '%s' does not exist.", id)
		}
	}
	ours := len(owners) == 0 || slices.Contains(owners, "self") || slices.Contains(owners, account)
	snapshots := c.ebs.snapshots.list(at, func(s Snapshot) bool { return ours && (len(ids) == 0 || slices.Contains(ids, s.ID)) })
	snapshots, err := filtered(call.form, snapshots, func(s Snapshot) (facets, Tags) {
		return facets{"snapshot-id": s.ID, "volume-id": s.VolumeID, "status": s.State}, s.Tags
	})
	items, more := page(c, call.form, snapshots, Snapshot.xml)
	return struct {
		Items []snapshotXML `xml:"snapshotSet>item"`
		paging
	}{items, more}, err
}
