package check

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/check/spot"
)

// Options are what the input cannot say for itself.
type Options struct {
	// SpotLabels mark Spot Nodes, beside the platforms' own labels.
	SpotLabels []spot.Label
	// GKENotice is how long a Pod gets to stop on GKE Spot.
	GKENotice time.Duration
	// Floors gives, by NAMESPACE/NAME, the Pods that a Service must keep without Spot.
	Floors map[string]int
	// Namespace, if set, is the only one whose workloads are assessed.
	Namespace string
}

// AddSpotLabel reads KEY=VALUE.
func (o *Options) AddSpotLabel(text string) error {
	key, value, _ := strings.Cut(text, "=")
	label := spot.Label{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value)}
	if label.Key == "" || label.Value == "" {
		return fmt.Errorf("spot-label is %q: use KEY=VALUE, such as capacity-type=spot", text)
	}
	o.SpotLabels = append(o.SpotLabels, label)
	return nil
}

// AddFloor reads NAMESPACE/NAME=N, or NAME=N for the default namespace.
func (o *Options) AddFloor(text string) error {
	name, number, _ := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	floor, err := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
	if err != nil || name == "" {
		return fmt.Errorf("floor is %q: use NAMESPACE/NAME=N, such as shop/checkout=2", text)
	}
	if !strings.Contains(name, "/") {
		name = cmp.Or(o.Namespace, "default") + "/" + name
	}
	if o.Floors == nil {
		o.Floors = map[string]int{}
	}
	o.Floors[name] = int(floor)
	return nil
}
