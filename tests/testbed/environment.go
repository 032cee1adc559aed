package testbed

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// environment is what a container sees: its variables and its mounts.
type environment struct {
	base      []string
	variables map[string]string
	mounts    mounts
	dir       string
}

func (w *podWorker) environment(ctx context.Context, container *corev1.Container) (e environment, err error) {
	pod := w.pod.Load()
	e = environment{base: w.node.env, dir: w.node.folder(pod.UID), variables: map[string]string{}}
	if e.mounts, err = mount(container, w.volumes); err != nil {
		return e, err
	}
	if *pod.Spec.EnableServiceLinks && len(container.Command) > 0 {
		if e.variables, err = w.node.serviceVariables(ctx, pod.Namespace); err != nil {
			return e, err
		}
	}
	if container.WorkingDir != "" {
		e.dir = e.mounts.localize(container.WorkingDir)
	}

	e.variables["HOSTNAME"] = cmp.Or(pod.Spec.Hostname, pod.Name)
	for _, variable := range container.Env {
		value := e.expand(variable.Value)
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			value = w.downwardAPI()[from.FieldRef.FieldPath]
		}
		e.variables[variable.Name] = value
	}
	return e, nil
}

func (w *podWorker) downwardAPI() map[string]string {
	pod := w.pod.Load()
	fields := map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "metadata.uid": string(pod.UID),
		"spec.nodeName": nodeName, "spec.serviceAccountName": pod.Spec.ServiceAccountName,
		"status.hostIP": w.node.address.String(), "status.podIP": w.node.loopback(w.address).String(),
	}
	for key, value := range pod.Labels {
		fields["metadata.labels['"+key+"']"] = value
	}
	for key, value := range pod.Annotations {
		fields["metadata.annotations['"+key+"']"] = value
	}
	return fields
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand does as a kubelet: $$ becomes $, and $(NAME) its value if it has one.
func (e environment) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := e.variables[match[len("$("):len(match)-1]]; ok {
			return value
		}
		return match
	})
}

// program makes a container's command line one that runs on this machine.
func (e environment) program(args []string) program {
	p := program{env: slices.Clone(e.base), dir: e.dir}
	for name, value := range e.variables {
		p.env = append(p.env, name+"="+e.mounts.localize(value))
	}
	for _, arg := range args {
		p.args = append(p.args, e.mounts.localize(e.expand(arg)))
	}
	return p
}
