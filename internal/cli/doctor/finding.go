package doctor

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/text/termtext"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// Status is the outcome of a check.
type Status string

// The outcomes of a check.
const (
	OK      Status = "ok"
	Skipped Status = "skipped"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// reaction is what a starting service does about a failure.
type reaction int

const (
	carryOn reaction = iota // facts can be taken in meanwhile
	wait                    // it is only down
	refuse                  // it can never work as things are set
)

// Finding is what one check saw. A warning or a failure says how to mend it.
type Finding struct {
	Check   string `json:"check"`
	Subject string `json:"subject,omitempty"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
	Advice  string `json:"advice,omitempty"`
	// Fix is a shell command.
	Fix string `json:"fix,omitempty"`

	atStart reaction
}

// check names the findings that it makes.
type check struct{ name, subject string }

// slackToken matches a token that was pasted into the wrong setting.
var slackToken = regexp.MustCompile(`\b(xox[a-z]|xapp)[-.][\w.-]+`)

func printable(text string) string {
	return termtext.Line(slackToken.ReplaceAllString(text, "[hidden]"))
}

func (c check) found(status Status, format string, args ...any) Finding {
	detail := strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")
	return Finding{Check: c.name, Subject: printable(c.subject), Status: status, Detail: printable(detail)}
}

func (f Finding) fix(advice, command string) Finding {
	f.Advice, f.Fix = printable(advice), printable(command)
	return f
}

func (f Finding) onStart(r reaction) Finding {
	f.atStart = r
	return f
}

func (f Finding) title() string { return strings.TrimSpace(f.Check + " " + f.Subject) }

// text words the finding, with indent before each line but the first.
func (f Finding) text(indent string) string {
	text := f.title() + ": " + f.Detail
	if f.Fix != "" {
		text += "\n" + indent + f.Advice + ":\n" + indent + "  " + f.Fix
	}
	return text
}

// Report is the findings of one run, in the order of the path that an alert takes.
type Report struct {
	Checks []Finding `json:"checks"`
}

// Failed reports whether any check failed.
func (r Report) Failed() bool { return failed(r.Checks) }

func failed(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Failed })
}

// WriteText writes the findings and a line that counts them.
func (r Report) WriteText(w io.Writer) error {
	var text strings.Builder
	counts := map[Status]int{}
	for _, f := range r.Checks {
		counts[f.Status]++
		label := string(f.Status)
		if f.Status == Failed {
			label = "FAILED"
		}
		fmt.Fprintf(&text, "%-9s%s\n", label, f.text("         "))
	}
	fmt.Fprintf(&text, "\n%d ok, %d skipped, %d with a warning, %d failed.\n", counts[OK], counts[Skipped], counts[Warning], counts[Failed])
	_, err := io.WriteString(w, text.String())
	return err
}

func span(d time.Duration) timetext.Duration { return timetext.Duration(max(d, 0).Round(time.Second)) }

func instant(t time.Time) string { return t.UTC().Format(time.RFC3339) }
