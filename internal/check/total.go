package check

import (
	"fmt"
	"slices"
	"strings"
)

// total is the last line of the text, which is all that many people read.
func (r Report) total() string {
	if !r.Summary.Assessed() {
		return "Nothing was assessed."
	}
	var found, scope []string
	for severity := Error; severity >= Info; severity-- {
		switch n := r.Count(severity) - r.Count(severity+1); {
		case n > 0 && severity == Info:
			found = append(found, fmt.Sprintf("%d for information", n))
		case n > 0:
			found = append(found, count(n, severity.String()))
		}
	}
	if found == nil {
		found = []string{"no findings"}
	}
	if r.Summary.Silenced > 0 {
		found = append(found, fmt.Sprintf("%d silenced", r.Summary.Silenced))
	}
	if r.Summary.Unreadable > 0 {
		found = append(found, count(r.Summary.Unreadable, "part")+" of the input not read")
	}
	if r.Summary.NotAssessed > 0 {
		found = append(found, count(r.Summary.NotAssessed, "custom resource")+" not assessed")
	}
	if r.Summary.Workloads > 0 {
		scope = append(scope, count(r.Summary.Workloads, "workload"))
	}
	if r.Summary.NodePools > 0 {
		scope = append(scope, count(r.Summary.NodePools, "NodePool"))
	}
	total := "Checked " + strings.Join(scope, " and ") + ": " + strings.Join(found, ", ")
	// A warning or an error already says that all is not well.
	if warning := r.zeroWarning(); warning != "" && r.Count(Warning) == 0 {
		total += ", but " + warning
	}
	return total + "."
}

// zeroWarning keeps "no findings" from standing alone under a row that reaches 0.
func (r Report) zeroWarning() string {
	fatal := map[loss]bool{}
	empty := 0
	for _, row := range r.Survival {
		for _, l := range row.fatalLosses() {
			fatal[l] = true
		}
		if row.Pods == 0 {
			empty++
		}
	}
	var warnings []string
	if losses := slices.DeleteFunc([]loss{nodeLoss, zoneLoss, spotLoss}, func(l loss) bool { return !fatal[l] }); len(losses) > 0 {
		warnings = append(warnings, fmt.Sprintf("losing %s can leave %s with 0 Pods", list(losses, "or"), count(r.Summary.ReachZero, "service")))
	}
	if empty > 0 {
		warnings = append(warnings, "the table has "+count(empty, "service")+" scaled to 0")
	}
	return list(warnings, "and")
}
