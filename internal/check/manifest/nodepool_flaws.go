package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodefall/nodefall/internal/core/budget"
)

// Flaw is a NodePool field that would not take effect as written.
type Flaw struct {
	// Path is the field, in the form that Meta.At takes.
	Path    string
	Message string
}

const (
	inSpec       = "spec"
	inTemplate   = "spec.template"
	inMetadata   = "spec.template.metadata"
	inNodeSpec   = "spec.template.spec"
	inDisruption = "spec.disruption"
	inBudget     = "spec.disruption.budgets[]"
	// nowhere is the home of a field that this API version does not have.
	nowhere = "-"
)

// homes gives each field's place in a v1 NodePool. A field that is not listed
// is left alone: a newer Karpenter may know it.
var homes = map[string]string{
	"template": inSpec, "disruption": inSpec, "limits": inSpec, "weight": inSpec, "replicas": inSpec,
	"labels": inMetadata, "annotations": inMetadata,
	"requirements": inNodeSpec, "taints": inNodeSpec, "startupTaints": inNodeSpec, "nodeClassRef": inNodeSpec,
	"expireAfter": inNodeSpec, "terminationGracePeriod": inNodeSpec,
	"consolidationPolicy": inDisruption, "consolidateAfter": inDisruption, "budgets": inDisruption,
	"nodes": inBudget, "schedule": inBudget, "duration": inBudget, "reasons": inBudget,
	"timeZone": nowhere, "kubelet": nowhere, "ttlSecondsAfterEmpty": nowhere, "ttlSecondsUntilExpired": nowhere,
	"terminationGracePeriodSeconds": nowhere,
}

var betaHomes = map[string]string{"expireAfter": inDisruption, "kubelet": inNodeSpec, "terminationGracePeriod": nowhere}

func misplacedFields(pool []byte, beta bool) []Flaw {
	var flaws []Flaw
	var visit func(data json.RawMessage, place, path string)
	visit = func(data json.RawMessage, place, path string) {
		var fields map[string]json.RawMessage
		if json.Unmarshal(data, &fields) != nil {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			child := strings.TrimPrefix(place+"."+name, ".")
			switch child {
			case inSpec, inTemplate, inMetadata, inNodeSpec, inDisruption:
				visit(fields[name], child, child+".")
			case inDisruption + ".budgets":
				var budgets []json.RawMessage
				_ = json.Unmarshal(fields[name], &budgets) // decodeNodePool has checked the type
				for i, b := range budgets {
					visit(b, inBudget, child+"."+strconv.Itoa(i)+".")
				}
			default:
				if advice := misplacement(name, place, beta); advice != "" {
					flaws = append(flaws, Flaw{Path: path + name, Message: "Kubernetes drops " + child + ", so it has no effect: " + advice + "."})
				}
			}
		}
	}
	visit(pool, "", "")
	return flaws
}

// misplacement says what is wrong with a field at a place, if anything is known to be.
func misplacement(written, place string, beta bool) string {
	for name, home := range homes {
		if !strings.EqualFold(written, name) && written+"s" != name {
			continue
		}
		version := "v1"
		if beta {
			version = "v1beta1"
			if moved, ok := betaHomes[name]; ok {
				home = moved
			}
		}
		switch {
		case name == "timeZone":
			return "schedules are always in UTC"
		case home == nowhere:
			return "a " + version + " NodePool has no such field"
		case home == place && written == name:
			return ""
		default:
			return "in " + version + " it belongs at " + home + "." + name
		}
	}
	return ""
}

// The API server's patterns, which are stricter than Go's durations.
var (
	windowPattern = regexp.MustCompile(`^(\d+h|\d+m|\d+h\d+m)(0s)?$`)
	delayPattern  = regexp.MustCompile(`^(\d+[smh])+$`)
)

// invalidFields finds the values that admission refuses although their meaning
// is plain. Budgets with no meaning are the policy's faults instead.
func (s nodePoolSpec) invalidFields(policy budget.Policy, beta bool) []Flaw {
	var flaws []Flaw
	refuse := func(path, why string) {
		flaws = append(flaws, Flaw{Path: path, Message: "The API server refuses this NodePool: " + why + "."})
	}
	delay := func(place, name string, value scalar, mayBeNever bool) {
		if value.text != "" && !delayPattern.MatchString(value.text) && (!mayBeNever || value.text != never) {
			refuse(place+"."+name, fmt.Sprintf("%s %q is not a whole number of s, m or h", name, value.text))
		}
	}
	delay(inDisruption, "consolidateAfter", s.Disruption.After, true)
	if s.Template != nil && !beta {
		delay(inNodeSpec, "expireAfter", s.Template.Spec.ExpireAfter, true)
		delay(inNodeSpec, "terminationGracePeriod", s.Template.Spec.TerminationGracePeriod, false)
	}
	if !beta && s.Disruption.Policy == "WhenUnderutilized" {
		refuse(inDisruption+".consolidationPolicy", "in v1, WhenUnderutilized is called WhenEmptyOrUnderutilized")
	}
	for i, b := range s.Disruption.Budgets {
		if slices.ContainsFunc(policy.Faults(), func(f budget.Fault) bool { return f.Index == i }) {
			continue
		}
		path := BudgetPath(i) + "."
		if b.Nodes.bare {
			refuse(path+"nodes", fmt.Sprintf("nodes must be a string, so write %q", b.Nodes.text))
		}
		if b.Duration.text != "" && !windowPattern.MatchString(b.Duration.text) {
			refuse(path+"duration", fmt.Sprintf("duration %q is not in whole hours and minutes, such as 1h30m", b.Duration.text))
		}
		for _, reason := range b.Reasons {
			if !slices.Contains(budget.Reasons(), reason) {
				refuse(path+"reasons", fmt.Sprintf("reason %q is not Underutilized, Empty or Drifted", reason))
			}
		}
	}
	return flaws
}

// BudgetPath is the place of a NodePool's budget, in the form that Meta.At takes.
func BudgetPath(index int) string { return inDisruption + ".budgets." + strconv.Itoa(index) }
