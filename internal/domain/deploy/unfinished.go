package deploy

import "slices"

// Unfinished is what a superseded spec leaves to the one that replaces it. It has the ARNs of task definitions.
type Unfinished struct {
	// Revisions are those that the service may have been given since Previous served.
	Revisions []string `json:"revisions,omitempty"`
	Previous  string   `json:"previous,omitempty"`
	// Suspect is set if they are not to be gone back to, even where ECS has completed their deployments.
	Suspect bool `json:"suspect,omitempty"`
}

// Unfinished is what the rollout leaves if it is superseded. With unchecked, its checks have yet to pass.
func (r *Rollout) Unfinished(unchecked bool) Unfinished {
	if r.LeavesOnly {
		return Unfinished{Revisions: r.Leaves, Previous: r.Target, Suspect: true}
	}
	return Unfinished{Revisions: including(r.Leaves, r.Target), Previous: r.Previous, Suspect: unchecked || r.FollowsSuspect}
}

// Follow has a new rollout take over from a superseded one.
func (r *Rollout) Follow(unfinished Unfinished, serving string) {
	r.Leaves = unfinished.Revisions
	if !unfinished.Suspect || !slices.Contains(unfinished.Revisions, serving) {
		return
	}
	r.Previous, r.FollowsSuspect = unfinished.Previous, true
	if r.Previous == r.Target {
		r.Previous = ""
	}
}

// Reversed is the rollback of a rollout.
func (r *Rollout) Reversed(why string) *Rollout {
	leaves := including(r.Leaves, r.Target)
	// A read may still show the service as the update found it.
	for _, deployment := range r.Before {
		if deployment.Primary {
			leaves = including(leaves, deployment.TaskDefinition)
		}
	}
	return &Rollout{Target: r.Previous, Undoes: why, Leaves: leaves, LeavesOnly: true}
}

func including(revisions []string, revision string) []string {
	if revision == "" || slices.Contains(revisions, revision) {
		return revisions
	}
	return append(slices.Clone(revisions), revision)
}
