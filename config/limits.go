package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Limits say what a worker may be asked to do, since whoever can start a workflow borrows its credentials.
// The zero value allows everything.
type Limits struct {
	Regions AllowList
	// Namespaces are where a [ScaleDown], or the Job of a [Check], may run. A node's drain evicts pods from any.
	Namespaces AllowList
	// Clusters are those of ECS.
	Clusters AllowList
	// Documents are the SSM documents that a [Migration] may name, spelt as it does.
	Documents AllowList
	// DemandHosts are the hosts whose URLs a fleet may take its demand from.
	DemandHosts AllowList
	// CheckHosts are the hosts that a [Check] may ask. If it is empty, DemandHosts applies to checks too.
	CheckHosts AllowList
	// NoInlineCommands forbids a spec's own shell text: a migration's commands, a drain's, and probes.
	NoInlineCommands bool
}

// AllowList allows any name if it is empty, and none if it is only [None].
type AllowList []string

func (l AllowList) check(key, what, name string) error {
	if len(l) == 0 || name != None && slices.Contains(l, name) {
		return nil
	}
	return fmt.Errorf("the worker's limits.%s does not allow the %s %.130q", key, what, name)
}

// Region says why an AWS region is not allowed, or returns nil.
func (l Limits) Region(name string) error { return l.Regions.check("regions", "region", name) }

// Namespace is the same for a StatefulSet's namespace.
func (l Limits) Namespace(name string) error {
	return l.Namespaces.check("namespaces", "namespace", name)
}

// Cluster is the same for an ECS cluster.
func (l Limits) Cluster(name string) error { return l.Clusters.check("clusters", "ECS cluster", name) }

// Commands is the same for shell text, of which there may be none.
func (l Limits) Commands(commands []string) error {
	if l.NoInlineCommands && len(commands) > 0 {
		return errors.New("the worker's limits.inlineCommands does not allow a spec's own commands or probes")
	}
	return nil
}

// Script is the same for what a migration runs.
func (l Limits) Script(script Script) error {
	if task := script.Task; task != nil {
		return cmp.Or(l.Cluster(task.Cluster), l.Commands(task.Command))
	}
	if script.Document == "" {
		return l.Commands(script.Commands)
	}
	return l.Documents.check("documents", "SSM document", script.Document)
}

// DemandURL is the same for a demand endpoint, of which there may be none.
func (l Limits) DemandURL(address string) error {
	parsed, err := url.Parse(address)
	if address == "" || err != nil {
		return err
	}
	return l.DemandHosts.check("demandHosts", "host", strings.ToLower(parsed.Hostname()))
}

// Spec is the same for all that a spec asks for.
func (l Limits) Spec(spec Spec) error { return spec.within(l) }

// checkLimits finds the limits that could be got round, or that forbid what the worker is itself told to do.
func (s Settings) checkLimits() (errs []error) {
	if s.Limits.NoInlineCommands && len(s.Limits.Documents) == 0 {
		errs = append(errs, errors.New("limits.inlineCommands is false, so limits.documents must be set too: some documents run whatever they are given"))
	}
	for _, cluster := range s.ECS.Named() {
		if err := s.Limits.Cluster(cluster); err != nil {
			errs = append(errs, fmt.Errorf("ecs.clusters: %w", err))
		}
	}
	for _, namespace := range s.Kubernetes.WatchNamespaces {
		if err := s.Limits.Namespace(namespace); err != nil {
			errs = append(errs, fmt.Errorf("kubernetes.watchNamespaces: %w", err))
		}
	}
	return errs
}
