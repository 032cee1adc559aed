package testbed

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// claimFolder returns the folder of a claim, or why no pod can start on it.
func (n *Node) claimFolder(ctx context.Context, namespace, name string) (string, error) {
	claim, err := n.Client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case err != nil:
		return "", err
	case claim.DeletionTimestamp != nil:
		return "", fmt.Errorf("persistentvolumeclaim %q is being deleted", name)
	case claim.Status.Phase != corev1.ClaimBound:
		return "", fmt.Errorf("persistentvolumeclaim %q is not bound", name)
	}
	return n.folder(claim.UID), nil
}

// claimFolders returns the folders of a pod's claims, by the name of the volume.
func (n *Node) claimFolders(ctx context.Context, pod *corev1.Pod) (folders map[string]string, err error) {
	folders = map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			if folders[volume.Name], err = n.claimFolder(ctx, pod.Namespace, claim.ClaimName); err != nil {
				return nil, err
			}
		}
	}
	return folders, nil
}

// setUpVolumes returns the folders of all a pod's volumes. Any but a claim or a ConfigMap is an emptyDir.
func (n *Node) setUpVolumes(ctx context.Context, pod *corev1.Pod) (map[string]string, error) {
	folders, err := n.claimFolders(ctx, pod)
	if err != nil {
		return nil, err
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			continue
		}
		folder := filepath.Join(n.folder(pod.UID), "volumes", volume.Name)
		err := os.MkdirAll(folder, 0o750)
		if err == nil && volume.ConfigMap != nil {
			err = n.writeConfigMap(ctx, pod.Namespace, volume.ConfigMap, folder)
		}
		if err != nil {
			return nil, err
		}
		folders[volume.Name] = folder
	}
	return folders, nil
}

func (n *Node) writeConfigMap(ctx context.Context, namespace string, source *corev1.ConfigMapVolumeSource, folder string) error {
	configMap, err := n.Client.CoreV1().ConfigMaps(namespace).Get(ctx, source.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// A fork would inherit the open file, which could then not be run as a program.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for name, text := range configMap.Data {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), fs.FileMode(*source.DefaultMode)|0o200); err != nil {
			return err
		}
	}
	return nil
}

// mounts holds the local path of each mountPath of a container.
type mounts map[string]string

func mount(container *corev1.Container, folders map[string]string) (mounts, error) {
	m := mounts{}
	for _, volume := range container.VolumeMounts {
		local := filepath.Join(folders[volume.Name], volume.SubPath)
		if _, err := os.Stat(local); err != nil {
			if err := os.MkdirAll(local, 0o750); err != nil {
				return nil, err
			}
		}
		m[filepath.Clean(volume.MountPath)] = local
	}
	return m, nil
}

// pathLike takes in what precedes a slash, so that /data is not found in /var/data or ${HOME}/data.
var pathLike = regexp.MustCompile(`[\w./})][\w./-]*`)

// localize replaces each path in a text that lies on a mount with its local one.
func (m mounts) localize(text string) string {
	return pathLike.ReplaceAllStringFunc(text, func(path string) string {
		for prefix := path; strings.HasPrefix(prefix, "/"); prefix = prefix[:strings.LastIndex(prefix, "/")] {
			if local, ok := m[prefix]; ok {
				return local + path[len(prefix):]
			}
		}
		return path
	})
}
