// Command nodefall says which Pods were on lost Kubernetes Nodes, how badly each
// workload was hit, and whether it is back.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/termtext"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// usageError is a wrong call, as opposed to a failure.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errFindings ends a command that has already printed what is wrong.
var errFindings = errors.New("findings")

// run executes one command line and returns its exit code.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{}
	root := a.rootCommand()
	root.SetArgs(protectIDs(args))
	root.SetIn(stdin)
	// Names come from clusters and files, and any command may print one.
	stdout, stderr = termtext.NewWriter(stdout), termtext.NewWriter(stderr)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, errFindings) {
		return 1
	}
	fmt.Fprintf(stderr, "nodefall: %s\n", hidePasswords(err.Error(), args))
	_, wrongCall := errors.AsType[usageError](err)
	_, wrongTime := errors.AsType[timetext.Error](err)
	if wrongCall || wrongTime || a.settings == nil || errors.Is(err, projection.ErrWhichCluster) || errors.Is(err, store.ErrNoProject) {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

// protectIDs moves an episode ID such as -/-/prod/… behind "--", since it would read as a flag.
func protectIDs(args []string) []string {
	var rest, ids []string
	for i, arg := range args {
		// The start of an ID may be a cluster's name, and so the value of a flag.
		mayBeValue := i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=")
		switch {
		case arg == "--":
			return args
		case strings.HasPrefix(arg, "-/") && (strings.Count(arg, "/") == 4 || !mayBeValue):
			ids = append(ids, arg)
		default:
			rest = append(rest, arg)
		}
	}
	if len(ids) == 0 {
		return args
	}
	return append(append(rest, "--"), ids...)
}
