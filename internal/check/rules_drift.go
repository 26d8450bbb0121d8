package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
)

// mostKeys is how many keys of one kind a message names.
const mostKeys = 8

var settingKindNames = map[manifest.SettingKind]string{
	manifest.Command:       "command line",
	manifest.Environment:   "environment",
	manifest.Configuration: "configuration references",
	manifest.Probes:        "probes",
	manifest.Amounts:       "resources",
}

// drift is how one container differs from its counterpart.
type drift struct {
	container string
	// field is the first field that differs, as a path in the Pod's spec.
	field string
	keys  []manifest.SettingKey
}

func (c *checker) twinDrift(p pairing) {
	// With several floors, as in a blue-green release, the closest is the twin.
	var closest *workload
	var fewest []drift
	for _, floor := range p.floors {
		found := drifts(p.onSpot, floor)
		if len(found) == 0 {
			return
		}
		if closest == nil || keyCount(found) < keyCount(fewest) {
			closest, fewest = floor, found
		}
	}
	if !c.firstBlame(advice.TwinDrift, p.onSpot) {
		return
	}
	parts := make([]string, len(fewest))
	for i, d := range fewest {
		parts[i] = d.String()
	}
	where := p.onSpot.podField(fewest[0].field)
	where.related = p.related
	severity, caveat := p.weigh(Warning)
	c.find(advice.TwinDrift, severity, where, "It differs from its standard twin %s, so a preemption changes how %s behaves: %s.%s",
		closest.Name, p.service, strings.Join(parts, "; "), caveat)
}

// drifts passes over a container that only one twin has, such as a handler for the Spot notice.
func drifts(w, floor *workload) []drift {
	theirs := floor.Template.Running()
	var found []drift
	for path, own := range w.runningContainers() {
		i := counterpart(own, theirs)
		if i < 0 {
			continue
		}
		if keys := differences(own, theirs[i]); len(keys) > 0 {
			first := slices.MinFunc(keys, compareKeys)
			field := cmp.Or(own.Settings[first].Field, theirs[i].Settings[first].Field)
			found = append(found, drift{container: own.Name, field: path + "." + field, keys: keys})
		}
	}
	return found
}

// differences returns the keys that only one container has, or whose values differ.
func differences(a, b manifest.Container) []manifest.SettingKey {
	if a.Settings == nil || b.Settings == nil {
		return nil
	}
	var keys []manifest.SettingKey
	for key, mine := range a.Settings {
		theirs, shared := b.Settings[key]
		meant := mine.TellsTwinsApart && (!shared || theirs.TellsTwinsApart) || mine.IsOwnName && theirs.IsOwnName
		if !meant && (!shared || mine.Digest != theirs.Digest) {
			keys = append(keys, key)
		}
	}
	for key, theirs := range b.Settings {
		if _, shared := a.Settings[key]; !shared && !theirs.TellsTwinsApart {
			keys = append(keys, key)
		}
	}
	return keys
}

func compareKeys(a, b manifest.SettingKey) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

func keyCount(drifts []drift) int {
	total := 0
	for _, d := range drifts {
		total += len(d.keys)
	}
	return total
}

func (d drift) String() string {
	var parts []string
	for kind := manifest.Command; kind <= manifest.Amounts; kind++ {
		var names []string
		for _, key := range d.keys {
			if key.Kind == kind {
				names = append(names, key.Name)
			}
		}
		slices.Sort(names)
		if more := len(names) - mostKeys; more > 0 {
			names = append(names[:mostKeys], fmt.Sprintf("and %d more", more))
		}
		if len(names) > 0 {
			parts = append(parts, fmt.Sprintf("%s (%s)", settingKindNames[kind], strings.Join(names, ", ")))
		}
	}
	return "container " + d.container + " differs in " + list(parts, "and")
}
