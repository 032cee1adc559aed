package drain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/panics"
)

// hostSearch is the outcome of looking for some instances in ECS.
type hostSearch struct {
	hosts map[string]observed.ContainerHost
	// skipped says which setting kept clusters out of the search.
	skipped string
	// missing are the clusters that the settings name, and the region lacks.
	missing []string
	// err is that of a cluster which could not be searched. It matters only to an instance that no other has.
	err error
}

func (s hostSearch) of(instanceID string) (drain.HostSearch, error) {
	if host, found := s.hosts[instanceID]; found {
		return drain.HostSearch{Host: &host}, nil
	}
	return drain.HostSearch{Skipped: s.skipped}, s.err
}

// searchHosts looks in the clusters that the settings name. If they name none, or one that the region lacks, it looks in all.
func (a *Activities) searchHosts(ctx context.Context, region string, instanceIDs []string, since time.Time) hostSearch {
	named := a.Settings.ECS.Clusters
	if len(instanceIDs) == 0 || slices.Contains(named, config.None) {
		return hostSearch{skipped: "ecs.clusters is none"}
	}
	var missing []string
	if len(named) > 0 {
		search := a.searchClusters(ctx, region, named, instanceIDs, since)
		if missing = search.missing; len(missing) == 0 {
			search.skipped = "it is in none of " + core.Some(named) + ", and ecs.clusters leaves any others out"
			return search
		}
	}

	all, err := a.Account.Region(region).ClusterNames(ctx, since)
	if err != nil {
		return hostSearch{err: err}
	}
	allowed := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return a.Settings.Limits.Cluster(name) != nil })
	search := a.searchClusters(ctx, region, allowed, instanceIDs, since)
	search.missing = missing
	if len(allowed) < len(all) {
		search.skipped = "limits.clusters leaves some clusters out, and it is in none of the others"
	}
	return search
}

// searchClusters returns as soon as it has found every instance, so that a cluster which does not answer delays no other's.
func (a *Activities) searchClusters(ctx context.Context, region string, clusters, instanceIDs []string, since time.Time) hostSearch {
	type answer struct {
		cluster string
		hosts   map[string]observed.ContainerHost
		err     error
	}
	answers := make(chan answer, len(clusters))
	for _, name := range clusters {
		go func() {
			hosts, err := panics.Call(func() (map[string]observed.ContainerHost, error) {
				return a.Account.Region(region).Cluster(name).HostsOf(ctx, instanceIDs, since)
			})
			answers <- answer{name, hosts, err}
		}()
	}
	search := hostSearch{hosts: map[string]observed.ContainerHost{}}
	for range clusters {
		a := <-answers
		maps.Copy(search.hosts, a.hosts)
		if cloud.IsClusterMissing(a.err) {
			search.missing = append(search.missing, a.cluster)
		} else {
			search.err = cmp.Or(search.err, a.err)
		}
		if len(search.hosts) == len(instanceIDs) {
			break
		}
	}
	slices.Sort(search.missing)
	return search
}
