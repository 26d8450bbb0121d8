package kube

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// namedContexts bounds the contexts that an error lists.
const namedContexts = 20

func loadingRules(kubeconfig string) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	return rules
}

// Contexts lists the names of a kubeconfig's contexts. An empty path means KUBECONFIG, then ~/.kube/config.
func Contexts(kubeconfig string) ([]string, error) {
	if err := checkSizes(loadingRules(kubeconfig)); err != nil {
		return nil, err
	}
	config, err := loadingRules(kubeconfig).Load()
	if err != nil {
		return nil, configError(err)
	}
	return slices.Sorted(maps.Keys(config.Contexts)), nil
}

func loadConfig(kubeconfig, contextName string) (*rest.Config, error) {
	if err := checkSizes(loadingRules(kubeconfig)); err != nil {
		return nil, err
	}
	if contextName != "" {
		if err := requireContext(kubeconfig, contextName); err != nil {
			return nil, err
		}
	}
	overrides := &clientcmd.ConfigOverrides{CurrentContext: contextName}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loadingRules(kubeconfig), overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig a file that has a current context, or name one with --context")
	}
	if err != nil {
		return nil, configError(err)
	}
	return config, nil
}

func requireContext(kubeconfig, name string) error {
	known, err := Contexts(kubeconfig)
	switch {
	case err != nil || slices.Contains(known, name):
		return err
	case len(known) == 0:
		return fmt.Errorf("there is no context %q, nor any other: pass --kubeconfig the file that has it", name)
	case len(known) > namedContexts:
		return fmt.Errorf("the kubeconfig has no context %q: `kubectl config get-contexts` lists its %d", name, len(known))
	}
	return fmt.Errorf("the kubeconfig has no context %q, only %q", name, known)
}
