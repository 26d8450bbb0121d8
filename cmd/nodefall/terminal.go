package main

import (
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/nodefall/nodefall/internal/text/termtext"
)

// narrowest is the width below which wrapping would do more harm than the terminal's own.
const narrowest = 30

// raw is the stream behind a command's output, for what is not text or must move the cursor.
func raw(w io.Writer) io.Writer {
	if safe, isFiltered := w.(*termtext.Writer); isFiltered {
		return safe.Raw
	}
	return w
}

func isTerminal(w io.Writer) bool {
	file, isFile := raw(w).(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// terminalWidth is 0 for output that must not be wrapped, such as a pipe's, whatever COLUMNS says.
func terminalWidth(w io.Writer) int {
	if !isTerminal(w) {
		return 0
	}
	width, err := strconv.Atoi(strings.TrimSpace(os.Getenv("COLUMNS")))
	if err != nil || width <= 0 {
		width, _, _ = term.GetSize(int(raw(w).(*os.File).Fd())) // A terminal that has no size is not wrapped for.
	}
	if width < narrowest {
		return 0
	}
	return width
}

// writeText writes a result as text, wrapped if w is a terminal.
func writeText(w io.Writer, result printer) error {
	width := terminalWidth(w)
	if width == 0 {
		return result.WriteText(w)
	}
	wrapper := termtext.NewWrapper(w, width)
	if err := result.WriteText(wrapper); err != nil {
		return err
	}
	return wrapper.Flush()
}
