package sandbox

import (
	"slices"
	"time"
)

// Snapshot is an EBS snapshot.
type Snapshot struct {
	// State is pending, completed or error.
	ID, VolumeID, State string
	Tags                Tags

	started time.Time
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
			c.ebs.pending.add(snapshot.started, snapshot.ID)
			continue
		}
		snapshot.State = state
		c.putSnapshot(snapshot)
	}
}

type snapshotXML struct {
	ID       string    `xml:"snapshotId"`
	VolumeID string    `xml:"volumeId"`
	State    string    `xml:"status"`
	Owner    string    `xml:"ownerId"`
	Started  time.Time `xml:"startTime"`
	Tags     []tagXML  `xml:"tagSet>item"`
}

func (s Snapshot) xml() snapshotXML {
	return snapshotXML{s.ID, s.VolumeID, s.State, account, s.started.UTC(), s.Tags.xml()}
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
	snapshot := Snapshot{ID: c.hexID("snap"), VolumeID: volumeID, State: "pending", Tags: tags, started: c.now}
	c.putSnapshot(snapshot)
	return snapshot.xml(), nil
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
