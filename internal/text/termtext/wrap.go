package termtext

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	program = `(?:nodefall|kubectl|gcloud|aws|az|helm|terraform|temporal|docker|curl|jq)`
	// noClause has a sentence's commas and semicolons only inside quotes.
	noClause = `(?:"[^"]*"|'[^']*'|,[^ ]|[^,;])*`
)

var (
	columnGap = regexp.MustCompile(`\S {2,}`)
	// bullet is what a list's item starts with, such as • or an emoji.
	bullet = regexp.MustCompile(`^ *(?:[-*•\p{So}]\x{FE0F}? )?`)
	// proseWord is in every sentence, and in no row of a grid or a chart.
	proseWord = regexp.MustCompile(`\pL{4}|\p{Hangul}{2}`)
	// commandLine is all command: it is indented and runs a known program, or has a prompt, a pipe, or a flag and no full stop.
	commandLine = regexp.MustCompile(`^ +` + program + ` [a-z-].*[^.]$|^ *(?:\$ |(?:[A-Z_]+=\S* +)*[a-z][\w./-]* (?:[^,;:]* )?(?:--?[a-z]|\| )` + noClause + `[^.]$)`)
	// unbroken is what somebody may copy: a command in a sentence, a quotation, a time, or else one word.
	unbroken = regexp.MustCompile(`^(?:` +
		`\(?` + program + `(?: +[^ ]*[^ ,;.]){0,4}? +--?[a-z].*?(?:[,.](?: |$)|$)|` +
		`[^ "` + "`" + `]*(?:"[^"]*"|` + "`[^`]*`" + `)[^ ]*|` +
		`(?:\d{4}-\d\d-\d\d )?\d\d:\d\d[^ ]*(?: (?:[A-Z]{3,5}\b|[+-]\d\d)[^ ]*)?|` +
		`[^ ]+)`)
	softBreak = regexp.MustCompile(`(\S)\n(\S)`)
)

// Wrap breaks the sentences that are wider than width, and indents what follows. It leaves tables, grids and
// commands whole, so that they can still be read and copied. A width of 0 changes nothing.
func Wrap(text string, width int) string {
	if width <= 0 {
		return text
	}
	var out strings.Builder
	wrapper := NewWrapper(&out, width)
	_, _ = io.WriteString(wrapper, text) // A builder does not fail.
	_ = wrapper.Flush()
	return out.String()
}

// Wrapper is Wrap for a text of any length. It holds one line at a time.
type Wrapper struct {
	out   *bufio.Writer
	width int
	line  []byte
	// continued is set after a line that ends with a backslash.
	continued bool
}

// NewWrapper takes a width above 0.
func NewWrapper(w io.Writer, width int) *Wrapper {
	return &Wrapper{out: bufio.NewWriter(w), width: width}
}

func (w *Wrapper) Write(text []byte) (int, error) {
	for part := range bytes.Lines(text) {
		start, ends := bytes.CutSuffix(part, []byte("\n"))
		w.line = append(w.line, start...)
		if !ends {
			break
		}
		if _, err := w.out.WriteString(w.takeLine() + "\n"); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}

// Flush ends the text.
func (w *Wrapper) Flush() error {
	if _, err := w.out.WriteString(w.takeLine()); err != nil {
		return err
	}
	return w.out.Flush()
}

func (w *Wrapper) takeLine() string {
	line := string(w.line)
	continues := strings.HasSuffix(line, `\`)
	if !w.continued && !continues {
		line = wrapLine(line, w.width)
	}
	w.line, w.continued = w.line[:0], continues
	return line
}

// Refill is Wrap for paragraphs that were already broken at some other width.
func Refill(text string, width int) string {
	if width <= 0 {
		return text
	}
	return Wrap(softBreak.ReplaceAllString(text, "$1 $2"), width)
}

func wrapLine(line string, width int) string {
	if uniseg.StringWidth(line) <= width || strings.Contains(line, "\t") || commandLine.MatchString(line) {
		return line
	}
	lead := bullet.FindString(line)
	switch gaps := columnGap.FindAllStringIndex(line, 2); len(gaps) {
	case 1: // A label and its text, which stays in its own column.
		lead = line[:gaps[0][1]]
	case 2:
		return line
	}
	indent, rest := uniseg.StringWidth(lead), strings.TrimLeft(line[len(lead):], " ")
	if indent > width/2 || !proseWord.MatchString(rest) {
		return line
	}
	var out strings.Builder
	out.WriteString(lead)
	for column := indent; rest != ""; {
		piece := strings.TrimRight(unbroken.FindString(rest), " ")
		// A piece that ends inside a word, as "a"b"c d" does, takes the rest of it.
		tail, _, _ := strings.Cut(rest[len(piece):], " ")
		piece += tail
		rest = strings.TrimLeft(rest[len(piece):], " ")
		length := uniseg.StringWidth(piece)
		switch {
		case column == indent:
		case column+1+length > width:
			out.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		default:
			out.WriteByte(' ')
			column++
		}
		out.WriteString(piece)
		column += length
	}
	return out.String()
}
