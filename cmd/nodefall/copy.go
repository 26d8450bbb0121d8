package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

// backupStream stands for standard input or output.
const backupStream = "-"

// copyFlags are plain strings, because the flag parser would quote a value that it refuses, password and all.
type copyFlags struct {
	from, to string
	replace  bool
}

func (a *app) copyCommand() *cobra.Command {
	var flags copyFlags
	cmd := &cobra.Command{
		Use:   "copy",
		Short: "Copy a store into another, or to and from a backup",
		Long: "Copies every record, as it was at one moment, between any two of SQLite, Firestore and PostgreSQL.\n" +
			"The source may be in use. The destination must be empty, and nodefall refuses it until the copy is whole.",
		Example: `  nodefall copy --store sqlite:nodefall.db --to postgres://nodefall@db.example.com/nodefall
  nodefall copy --project acme --to - > nodefall.backup
  nodefall copy --from - --to sqlite:restored.db < nodefall.backup`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := a.output(); err != nil {
				return err
			}
			result, err := a.copy(cmd, flags)
			if err != nil {
				return err
			}
			if flags.to == backupStream {
				cmd.SetOut(cmd.ErrOrStderr())
			}
			return a.print(cmd, result)
		},
	}
	cmd.Flags().StringVar(&flags.from, "from", "", "`store` to read in place of --store, or - for a backup on standard input")
	cmd.Flags().StringVar(&flags.to, "to", "", "`store` to write, or - for a backup on standard output")
	cmd.Flags().BoolVar(&flags.replace, "replace", false, "first delete every record of the destination")
	_ = cmd.MarkFlagRequired("to") // It fails only for a flag that is not declared.
	config.Declare(cmd.Flags(), config.OutputFlag, config.StoreFlags)
	cmd.MarkFlagsMutuallyExclusive("from", "store")
	return cmd
}

func (a *app) copy(cmd *cobra.Command, flags copyFlags) (*copied, error) {
	from := a.settings.StoreOptions()
	to := store.Destination{Options: from, Replace: flags.replace}
	if cmd.Flags().Changed("from") && flags.from != backupStream {
		if err := from.Address.UnmarshalText([]byte(flags.from)); err != nil {
			return nil, usagef("--from %w", err)
		}
	}
	if flags.to != backupStream {
		if err := to.Address.UnmarshalText([]byte(flags.to)); err != nil {
			return nil, usagef("--to %w", err)
		}
	}

	result := &copied{From: from.Address.String(), To: to.Address.String()}
	var err error
	switch {
	case flags.from == backupStream && flags.to == backupStream:
		return nil, usagef("one of --from and --to must be a store")
	case flags.to == backupStream && isTerminal(cmd.OutOrStdout()):
		return nil, usagef("a backup is not text: send it to a file with >, and run kubectl exec without -t")
	case flags.from == backupStream && readsTerminal(cmd):
		return nil, usagef("a backup cannot be typed: read it from a file with <, and run kubectl without -t")
	case flags.to == backupStream:
		result.To = "a backup"
		result.Collections, err = store.BackUp(cmd.Context(), from, raw(cmd.OutOrStdout()))
	case flags.from == backupStream:
		result.From = "a backup"
		result.Collections, err = store.Restore(cmd.Context(), cmd.InOrStdin(), to)
	default:
		result.Collections, err = store.Copy(cmd.Context(), from, to)
	}
	for _, count := range result.Collections {
		result.Records += count
	}
	return result, err
}

func readsTerminal(cmd *cobra.Command) bool {
	file, isFile := cmd.InOrStdin().(*os.File)
	return isFile && isTerminal(file)
}

// copied is what copy prints.
type copied struct {
	From        string       `json:"from"`
	To          string       `json:"to"`
	Records     int          `json:"records"`
	Collections store.Counts `json:"collections"`
}

func (c *copied) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, collection := range slices.Sorted(maps.Keys(c.Collections)) {
		fmt.Fprintf(&text, "%9d  %s\n", c.Collections[collection], termtext.Line(string(collection)))
	}
	fmt.Fprintf(&text, "%9d  in all, copied from %s to %s\n", c.Records, c.From, c.To)
	_, err := io.WriteString(w, text.String())
	return err
}
