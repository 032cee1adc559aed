package drain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// FindNodes turns the names and the selector that a person has typed into instances.
func (a *Activities) FindNodes(ctx context.Context, query drain.NodeQuery) (drain.FoundNodes, error) {
	var found drain.FoundNodes
	var nodeNames []string
	for _, name := range query.Names {
		if config.IsInstanceID(name) {
			found.Instances = append(found.Instances, drain.FoundInstance{InstanceID: name})
		} else {
			nodeNames = append(nodeNames, name)
		}
	}
	if err := a.addCordons(ctx, found.Instances); err != nil {
		return drain.FoundNodes{}, err
	}
	nodes, refusal, err := a.selectNodes(ctx, nodeNames, query.Selector)
	if err != nil || refusal != "" {
		return drain.FoundNodes{Refusal: refusal}, err
	}
	for _, node := range nodes {
		instance, verdict := drain.InstanceOfNode(node.Name, node.ProviderID)
		if verdict.State != core.Met {
			return drain.FoundNodes{Refusal: verdict.Message}, nil
		}
		instance.Cordoned = node.Unschedulable
		found.Instances = append(found.Instances, instance)
	}
	for i, instance := range found.Instances {
		found.Instances[i].Region = cmp.Or(query.Region, instance.Region, a.Home)
		if found.Instances[i].Region == "" {
			return drain.FoundNodes{Refusal: "no region is known for " + instance.InstanceID + "; give --region"}, nil
		}
	}
	return a.addStates(ctx, found)
}

// addStates refuses a mistyped instance id at once. A drain would first wait for EC2 to list it.
func (a *Activities) addStates(ctx context.Context, found drain.FoundNodes) (drain.FoundNodes, error) {
	idsByRegion := map[string][]string{}
	for _, instance := range found.Instances {
		idsByRegion[instance.Region] = append(idsByRegion[instance.Region], instance.InstanceID)
	}
	listed := map[string]observed.Instance{}
	for region, ids := range idsByRegion {
		instances, err := a.Account.Region(region).Instances(ctx, ids)
		if err != nil {
			return drain.FoundNodes{}, err
		}
		maps.Copy(listed, instances)
	}
	for i, wanted := range found.Instances {
		instance, exists := listed[wanted.InstanceID]
		if !exists && wanted.Node == "" {
			return drain.FoundNodes{Refusal: "EC2 lists no instance " + wanted.InstanceID + " in " + wanted.Region}, nil
		}
		found.Instances[i].Down = !instance.Up()
	}
	return found, nil
}

// addCordons is for instances that were given by id, which may be nodes all the same.
func (a *Activities) addCordons(ctx context.Context, instances []drain.FoundInstance) error {
	if a.Cluster == nil || len(instances) == 0 {
		return nil
	}
	nodes, err := a.Cluster.SelectNodes(ctx, "")
	if err != nil {
		return err
	}
	cordoned := map[string]bool{}
	for _, node := range nodes {
		instance, _ := drain.InstanceOfNode(node.Name, node.ProviderID)
		cordoned[instance.InstanceID] = cordoned[instance.InstanceID] || node.Unschedulable
	}
	for i, instance := range instances {
		instances[i].Cordoned = cordoned[instance.InstanceID]
	}
	return nil
}

const noCluster = "the worker has no Kubernetes cluster in which to find %.80q; give instance ids, such as i-0a1b2c3d"

// selectNodes returns the nodes that match a selector, or else those that have some names.
func (a *Activities) selectNodes(ctx context.Context, names []string, selector string) (nodes []kube.ListedNode, refusal string, err error) {
	if len(names) == 0 && selector == "" {
		return nil, "", nil
	}
	if a.Cluster == nil {
		return nil, fmt.Sprintf(noCluster, cmp.Or(selector, strings.Join(names, " "))), nil
	}
	listed, err := a.Cluster.SelectNodes(ctx, selector)
	switch {
	case err != nil:
		return nil, "", err
	case selector != "" && len(listed) == 0:
		return nil, fmt.Sprintf("no node matches the selector %q", selector), nil
	case selector != "":
		return listed, "", nil
	}
	for _, name := range names {
		i := slices.IndexFunc(listed, func(node kube.ListedNode) bool { return node.Name == name })
		if i < 0 {
			return nil, fmt.Sprintf("%.80q is neither an instance id nor the name of a node in the worker's cluster", name), nil
		}
		nodes = append(nodes, listed[i])
	}
	return nodes, "", nil
}
