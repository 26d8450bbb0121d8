package spot

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Platform is whoever takes Spot Nodes back. It is empty when the input does not tell.
type Platform string

// The platforms.
const (
	GKE Platform = "GKE"
	EKS Platform = "EKS"
	AKS Platform = "AKS"
)

// Notice is how long a Pod gets to stop. On GKE that is a kubelet setting. An
// unknown platform gets the longest, EC2's.
func (p Platform) Notice(onGKE time.Duration) time.Duration {
	switch p {
	case GKE:
		return onGKE
	case AKS:
		return 30 * time.Second
	default:
		return 2 * time.Minute
	}
}

// platformOfNodeClass tells which cloud Karpenter runs on.
func platformOfNodeClass(kind string) Platform {
	return map[string]Platform{"EC2NodeClass": EKS, "NodeClass": EKS, "AKSNodeClass": AKS, "GCENodeClass": GKE}[kind]
}

// Label is a Node label by which a cluster marks its Spot Nodes.
type Label struct{ Key, Value string }

const (
	capacityTypeKey = "karpenter.sh/capacity-type"
	nodePoolKey     = "karpenter.sh/nodepool"
	computeClassKey = "cloud.google.com/compute-class"
	// absent stands for a Node without the label. No label value can equal it.
	absent = "(absent)"
)

// marker is a label that tells Spot Nodes from the others.
type marker struct {
	key  string
	spot []string
	// standard is what the other Nodes have.
	standard []string
	platform Platform
}

var gkeSpot = marker{"cloud.google.com/gke-spot", []string{"true"}, []string{absent}, GKE}

// aksPriority is also the taint that AKS puts on every Spot Node.
var aksPriority = marker{"kubernetes.azure.com/scalesetpriority", []string{"spot"}, []string{absent}, AKS}

var standardMarkers = []marker{
	gkeSpot,
	{"cloud.google.com/gke-preemptible", []string{"true"}, []string{absent}, GKE},
	{"cloud.google.com/gke-provisioning", []string{"spot", "preemptible"}, []string{"standard"}, GKE},
	{"eks.amazonaws.com/capacityType", []string{"SPOT"}, []string{"ON_DEMAND"}, EKS},
	aksPriority,
	{"kubernetes.azure.com/priority", []string{"spot"}, []string{"regular", absent}, AKS},
	{capacityTypeKey, []string{"spot"}, []string{"on-demand"}, ""},
}

func markersWith(custom []Label) []marker {
	markers := slices.Clone(standardMarkers)
	for _, label := range custom {
		i := slices.IndexFunc(markers, func(m marker) bool { return m.key == label.Key })
		if i < 0 {
			i, markers = len(markers), append(markers, marker{key: label.Key, standard: []string{absent}})
		}
		markers[i].spot = append(slices.Clip(markers[i].spot), label.Value)
	}
	return markers
}

func (m marker) String() string { return m.key + "=" + m.spot[0] }

// taint is the taint that goes with the label, where Spot Nodes have one.
func (m marker) taint() corev1.Taint {
	return corev1.Taint{Key: m.key, Value: m.spot[0], Effect: corev1.TaintEffectNoSchedule}
}

// offers says which kinds of Node a term leaves open, judging by this label alone.
func (m marker) offers(t term) (spot, standard bool) {
	for _, value := range slices.Concat(m.spot, m.standard, t.mentioned(m.key)) {
		if t.allows(m.key, value) {
			isSpot := slices.Contains(m.spot, value)
			spot, standard = spot || isSpot, standard || !isSpot
		}
	}
	return spot, standard
}

// builtInClasses are GKE's own ComputeClasses, and whether each is Spot.
var builtInClasses = map[string]bool{
	"autopilot-spot": true, "autopilot": false,
	"Balanced": false, "Scale-Out": false, "Performance": false, "Accelerator": false,
}

// guess reads a label that no one has explained, such as lifecycle=spot.
func guess(key, value string) Status {
	plain := strings.NewReplacer("-", "", "_", "").Replace
	value = plain(strings.ToLower(value))
	name := strings.ToLower(key[strings.LastIndexAny(key, "/-._")+1:])
	namesSpot := name == "spot" || name == "preemptible"
	switch {
	case value == "spot", value == "ec2spot", value == "preemptible", namesSpot && value == "true":
		return Possible
	case value == "ondemand", namesSpot && value == "false":
		return Never
	default:
		return Unknown
	}
}
