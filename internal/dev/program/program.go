// Package program finds the outside programs that nodefall and its tests run,
// and installs missing ones in the user's cache folder.
package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nodefall/nodefall/internal/dev/subprocess"
)

// Program is an executable and the conda-forge packages that provide it.
type Program struct {
	Name     string
	packages []string
}

// The programs that tests run.
var (
	KubeAPIServer = Program{"kube-apiserver", []string{"kubernetes-server=1.34.3"}}
	Etcd          = Program{"etcd", []string{"etcd=3.4.16"}}
	Helm          = Program{"helm", []string{"kubernetes-helm=4.2.0"}}
	Terraform     = Program{"terraform", []string{"terraform=1.15.5", "terraform-provider-google=7.33.0"}}
	DockerCompose = Program{"docker-compose", []string{"docker-compose=5.5.1"}}
)

// ErrNoConda means that a program is not installed and nothing can install it.
var ErrNoConda = errors.New("no conda client (micromamba, mamba or conda) is on PATH")

// Path returns the pinned version of p from the cache folder, installing it
// first if need be, with a line on progress (which may be nil). It ignores any
// copy on PATH, so that a test's verdict does not depend on the machine.
func (p Program) Path(ctx context.Context, progress io.Writer) (string, error) {
	slot, err := p.slot()
	if err != nil {
		return "", err
	}
	if slot.filled() {
		return slot.executable(), nil
	}
	conda, found := condaClient()
	if !found {
		return "", fmt.Errorf("cannot install %s: %w", p.Name, ErrNoConda)
	}
	err = slot.fill(ctx, func() error {
		announce(progress, "Installing %s from conda-forge into %s (once)", strings.Join(p.packages, " and "), slot.dir)
		args := []string{"create", "--yes", "--quiet", "--prefix", slot.dir, "--override-channels", "--channel", "conda-forge"}
		return subprocess.Run(exec.CommandContext(ctx, conda, append(args, p.packages...)...))
	})
	if err != nil {
		return "", fmt.Errorf("install %s: %w", p.Name, err)
	}
	return slot.executable(), nil
}

// TerraformPlugins is the folder for `terraform init -plugin-dir`, given the
// path of [Terraform].
func TerraformPlugins(terraform string) string {
	return filepath.Join(terraform, "..", "..", "plugins")
}

func condaClient() (path string, found bool) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, true
		}
	}
	return "", false
}

func announce(progress io.Writer, format string, args ...any) {
	if progress != nil {
		fmt.Fprintf(progress, format+"\n", args...)
	}
}
