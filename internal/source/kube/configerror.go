package kube

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodefall/nodefall/internal/text/syntax"
)

const maxKubeconfigBytes = 16 << 20

// Client-go's errors keep their causes only as text.
var (
	unreadableFile = regexp.MustCompile(`(?s)error loading config file "(.*?)": (.*)`)
	systemError    = regexp.MustCompile(`^(?:open|read) .*?: ([a-z/ ]+)`)
	misfitField    = regexp.MustCompile(`into Go struct field \w*\.([\w.-]+) of type`)
	urlUser        = regexp.MustCompile(`(://|")[^\s"]*@`)
)

func checkSizes(rules *clientcmd.ClientConfigLoadingRules) error {
	for _, path := range rules.GetLoadingPrecedence() {
		if file, err := os.Stat(path); err == nil && file.Size() > maxKubeconfigBytes {
			return fmt.Errorf("load kubeconfig: %s is larger than %d MiB", path, maxKubeconfigBytes>>20)
		}
	}
	return nil
}

// configError words client-go's error again, which may quote tokens, keys and passwords.
func configError(err error) error {
	if file := unreadableFile.FindStringSubmatch(err.Error()); file != nil {
		return fmt.Errorf("load kubeconfig: %s: %s", file[1], whyUnreadable(file[2]))
	}
	return errors.New("load kubeconfig: " + urlUser.ReplaceAllString(err.Error(), "${1}[hidden]@"))
}

func whyUnreadable(cause string) string {
	if failure := systemError.FindStringSubmatch(cause); failure != nil {
		return failure[1]
	}
	if field := misfitField.FindStringSubmatch(cause); field != nil {
		return field[1] + " has the wrong type"
	}
	switch {
	case strings.HasPrefix(cause, "yaml: "):
		first, _, _ := strings.Cut(cause, ", error loading config file")
		return syntax.YAML(first).Error()
	case strings.Contains(cause, "duplicate name"):
		return "two of its users, clusters, contexts or extensions have the same name"
	case strings.HasPrefix(cause, "illegal base64"):
		return "a field whose name ends in -data is not base64"
	}
	return "it is not a kubeconfig"
}
