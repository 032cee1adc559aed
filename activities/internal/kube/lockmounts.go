package kube

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// realPod is the StatefulSet's own pod for one ordinal, as its template gives it.
type realPod struct {
	corev1.PodTemplateSpec
	name    string
	ordinal int
}

// lendClaim adds a claim as a volume. One that no container takes is mounted wherever the real pod has
// it, so that a check cannot pass for want of seeing the data.
func (p realPod) lendClaim(spec *corev1.PodSpec, volume, claim string) error {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume })
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
	if takenIn(spec, volume) {
		return nil
	}
	for _, from := range slices.Concat(p.Spec.Containers, p.Spec.InitContainers) {
		for _, container := range pointers(spec.Containers) {
			err := p.lendMounts(container, from, volume)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p realPod) lendMounts(to *corev1.Container, from corev1.Container, volume string) error {
	for _, mount := range from.VolumeMounts {
		same := func(m corev1.VolumeMount) bool { return m.Name == volume && m.MountPath == mount.MountPath }
		if mount.Name != volume || slices.ContainsFunc(to.VolumeMounts, same) {
			continue
		}
		err := p.lendVariables(to, from, mount.SubPathExpr, from.Env)
		if err != nil {
			return fmt.Errorf("the container %s mounts %s with subPathExpr %q, and %w", from.Name, volume, mount.SubPathExpr, err)
		}
		to.VolumeMounts = append(to.VolumeMounts, mount)
	}
	for _, device := range from.VolumeDevices {
		if device.Name == volume && !takes(*to, volume) {
			to.VolumeDevices = append(to.VolumeDevices, device)
		}
	}
	return nil
}

// variableReference matches $(NAME), and the escape $$ so that what follows it is not taken for one.
var variableReference = regexp.MustCompile(`\$\$|\$\(([^)]+)\)`)

// lendVariables gives a container the variables that a text refers to, of which visible are those that the text can see.
// Each must have the value that it had in the real pod, since any other would mount an empty folder.
func (p realPod) lendVariables(to *corev1.Container, from corev1.Container, text string, visible []corev1.EnvVar) error {
	for _, match := range variableReference.FindAllStringSubmatch(text, -1) {
		name := match[1]
		if name == "" {
			continue
		}
		err := p.lendVariable(to, from, name, visible)
		if err != nil {
			return err
		}
	}
	return nil
}

func (p realPod) lendVariable(to *corev1.Container, from corev1.Container, name string, visible []corev1.EnvVar) error {
	place := lastDefinition(visible, name)
	if place < 0 {
		return lendEnvFrom(to, from, name)
	}
	err := p.lendVariables(to, from, visible[place].Value, visible[:place])
	if err != nil {
		return err
	}
	variable, err := p.asItWas(visible[place])
	if err != nil {
		return err
	}

	own := lastDefinition(to.Env, name)
	if own >= 0 && !sameVariable(to.Env[own], variable) {
		return fmt.Errorf("the container %s gives %s another value", to.Name, name)
	}
	// A variable sees only those before it, so one that refers to others is repeated after them.
	if own < 0 || variableReference.MatchString(variable.Value) {
		to.Env = append(to.Env, variable)
	}
	return nil
}

// lendEnvFrom is for a variable that env does not define.
func lendEnvFrom(to *corev1.Container, from corev1.Container, name string) error {
	ownSources := len(to.EnvFrom) > 0 && !equality.Semantic.DeepEqual(to.EnvFrom, from.EnvFrom)
	if ownSources || lastDefinition(to.Env, name) >= 0 {
		return fmt.Errorf("the container %s may give %s another value", to.Name, name)
	}
	to.EnvFrom = from.EnvFrom
	return nil
}

// lastDefinition returns the place of the definition that counts, or -1.
func lastDefinition(env []corev1.EnvVar, name string) int {
	for i, variable := range slices.Backward(env) {
		if variable.Name == name {
			return i
		}
	}
	return -1
}

// sameVariable passes over a field reference's API version, which the API server fills in.
func sameVariable(a, b corev1.EnvVar) bool {
	if fieldOf(a) != "" {
		return fieldOf(a) == fieldOf(b)
	}
	return equality.Semantic.DeepEqual(a, b)
}

func fieldOf(variable corev1.EnvVar) string {
	if variable.ValueFrom == nil || variable.ValueFrom.FieldRef == nil {
		return ""
	}
	return variable.ValueFrom.FieldRef.FieldPath
}

// asItWas returns a variable that has the same value in a lock pod as this one had in the real pod.
func (p realPod) asItWas(variable corev1.EnvVar) (corev1.EnvVar, error) {
	source, field := variable.ValueFrom, fieldOf(variable)
	switch {
	case source == nil, source.ConfigMapKeyRef != nil, source.SecretKeyRef != nil:
		return variable, nil
	case field == "metadata.name", field == "metadata.namespace":
		return variable, nil
	}
	value, known := p.fields()[field]
	if !known {
		return variable, fmt.Errorf("%s comes from %s, which is different in another pod", variable.Name, cmp.Or(field, "the pod itself"))
	}
	return corev1.EnvVar{Name: variable.Name, Value: strings.ReplaceAll(value, "$", "$$")}, nil
}

// fields are those of the downward API that the template settles, and that a lock pod does not share.
func (p realPod) fields() map[string]string {
	fields := map[string]string{"spec.serviceAccountName": cmp.Or(p.Spec.ServiceAccountName, "default")}
	add := func(kind string, values map[string]string) {
		for key, value := range values {
			fields["metadata."+kind+"['"+key+"']"] = value
		}
	}
	add("annotations", p.Annotations)
	add("labels", p.Labels)
	add("labels", map[string]string{appsv1.StatefulSetPodNameLabel: p.name, appsv1.PodIndexLabel: strconv.Itoa(p.ordinal)})
	return fields
}

func takenIn(spec *corev1.PodSpec, volume string) bool {
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	return slices.ContainsFunc(containers, func(c corev1.Container) bool { return takes(c, volume) })
}

func takes(container corev1.Container, volume string) bool {
	return slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume }) ||
		slices.ContainsFunc(container.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.Name == volume })
}
