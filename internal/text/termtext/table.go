package termtext

import (
	"bufio"
	"io"
	"strings"
	"unicode/utf8"
)

const columnPadding = 2

// Row holds a table's cells in one string, so that a long table costs little more than its text.
type Row string

// NewRow makes each cell safe, as Line does.
func NewRow(cells ...string) Row {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = Line(cell)
	}
	return Row(strings.Join(safe, "\t"))
}

// Cells returns them as NewRow left them.
func (r Row) Cells() []string { return strings.Split(string(r), "\t") }

// WriteTable aligns rows of equal length as text/tabwriter does, which would keep a larger copy of them all.
func WriteTable(w io.Writer, rows []Row) error {
	widths := columnWidths(rows)
	out := bufio.NewWriter(w)
	for _, row := range rows {
		cells := row.Cells()
		last := len(cells) - 1
		for i, cell := range cells[:last] {
			cells[i] = cell + strings.Repeat(" ", widths[i]+columnPadding-utf8.RuneCountInString(cell))
		}
		if _, err := out.WriteString(strings.Join(cells, "") + "\n"); err != nil {
			return err
		}
	}
	return out.Flush()
}

func columnWidths(rows []Row) (widths []int) {
	for _, row := range rows {
		for i, cell := range row.Cells() {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	return widths
}
