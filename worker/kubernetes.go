package worker

import (
	"fmt"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/interlock-ops/interlock/config"
)

// Kubernetes finds the worker's cluster as kubectl does, or from inside it. It returns nil if there is none.
func Kubernetes(settings config.KubernetesSettings) (*rest.Config, error) {
	if settings.Context == config.None {
		return nil, nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	cluster, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: settings.Context}).ClientConfig()
	switch named := os.Getenv(clientcmd.RecommendedConfigPathEnvVar); {
	case clientcmd.IsEmptyConfig(err) && named != "":
		// To go on without the cluster would be to take its nodes for empty.
		return nil, fmt.Errorf("KUBECONFIG is %s, which gives no cluster; to run without one, set kubernetes.context to none", named)
	case clientcmd.IsEmptyConfig(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the Kubernetes settings: %w", err)
	}
	return cluster, nil
}
