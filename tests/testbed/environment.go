package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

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
	if *pod.Spec.EnableServiceLinks && len(container.Command) > 0 {
		if e.variables, err = w.node.serviceVariables(ctx, pod.Namespace); err != nil {
			return e, err
		}
	}

	e.variables["HOSTNAME"] = cmp.Or(pod.Spec.Hostname, pod.Name)
	for _, variable := range container.Env {
		value := e.expand(variable.Value)
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			value = w.downwardAPI()[from.FieldRef.FieldPath]
		}
		e.variables[variable.Name] = value
	}

	expanded := container.DeepCopy()
	for i, volume := range container.VolumeMounts {
		if volume.SubPathExpr == "" {
			continue
		}
		if expanded.VolumeMounts[i].SubPath, err = e.subPath(volume.SubPathExpr); err != nil {
			return e, err
		}
	}
	if e.mounts, err = mount(expanded, w.volumes); err != nil {
		return e, err
	}
	if container.WorkingDir != "" {
		e.dir = e.mounts.localize(container.WorkingDir)
	}
	return e, nil
}

// errMissingValue keeps a container from being created at all.
var errMissingValue = errors.New("missing value")

// subPath does as a kubelet, which takes an empty variable for a missing one.
func (e environment) subPath(expression string) (string, error) {
	for _, match := range reference.FindAllString(expression, -1) {
		name := strings.Trim(match, "$()")
		if name != "" && e.variables[name] == "" {
			return "", fmt.Errorf("%w for %s", errMissingValue, name)
		}
	}
	return e.expand(expression), nil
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
