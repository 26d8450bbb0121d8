package manifest

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	apiresource "k8s.io/apimachinery/pkg/api/resource"
)

// SettingKind is a part of a container in which twins should agree.
type SettingKind int

// The kinds of setting, in the order in which they are reported.
const (
	Command SettingKind = iota
	Environment
	Configuration
	Probes
	Amounts
)

// SettingKey names a setting, such as the variable LOG_LEVEL or the amount requests.cpu.
type SettingKey struct {
	Kind SettingKind
	Name string
}

// Setting stands for a value, which can be compared and never printed.
type Setting struct {
	Digest uint64
	// Field is the container's field that holds it.
	Field string
	// TellsTwinsApart marks a variable that is meant to differ, such as CAPACITY=spot.
	TellsTwinsApart bool
	// IsOwnName marks a variable whose value is its workload's name.
	IsOwnName bool
}

// Settings are what decides how a container behaves, beside its image.
type Settings map[SettingKey]Setting

var digestSeed = maphash.MakeSeed()

// digest takes strings, and maps, lists and structs of them. fmt sorts a map's keys.
func digest(value any) uint64 { return maphash.String(digestSeed, fmt.Sprintf("%q", value)) }

type containerJSON struct {
	Command []scalar `json:"command"`
	Args    []scalar `json:"args"`
	Env     []struct {
		Name  string         `json:"name"`
		Value scalar         `json:"value"`
		From  map[string]any `json:"valueFrom"`
	} `json:"env"`
	EnvFrom []struct {
		Prefix    string `json:"prefix"`
		ConfigMap named  `json:"configMapRef"`
		Secret    named  `json:"secretRef"`
	} `json:"envFrom"`
	Mounts []struct {
		Name    string `json:"name"`
		Path    string `json:"mountPath"`
		SubPath string `json:"subPath"`
	} `json:"volumeMounts"`
	Readiness map[string]any `json:"readinessProbe"`
	Liveness  map[string]any `json:"livenessProbe"`
	Startup   map[string]any `json:"startupProbe"`
	Resources struct {
		Requests map[string]scalar `json:"requests"`
		Limits   map[string]scalar `json:"limits"`
	} `json:"resources"`
}

type named struct {
	Name       string `json:"name"`
	SecretName string `json:"secretName"`
}

// configSource is a volume, or one source of a projected one.
type configSource struct {
	ConfigMap named `json:"configMap"`
	Secret    named `json:"secret"`
}

type volumeJSON struct {
	Name string `json:"name"`
	configSource
	Projected struct {
		Sources []configSource `json:"sources"`
	} `json:"projected"`
}

// readSettings leaves the containers without Settings if a field has the wrong type, and then nothing is compared.
func (t *Template) readSettings(o *object) {
	var body struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers     []containerJSON `json:"containers"`
					InitContainers []containerJSON `json:"initContainers"`
					Volumes        []volumeJSON    `json:"volumes"`
				} `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	}
	if o.unmarshal(&body) != nil {
		return
	}
	spec := body.Spec.Template.Spec
	volumes := configVolumes(spec.Volumes)
	fill := func(containers []Container, written []containerJSON) {
		for i := range min(len(containers), len(written)) {
			settings := make(Settings, len(written[i].Env))
			settings.addCommand(written[i])
			settings.addEnvironment(written[i], o.Name)
			settings.addConfiguration(written[i], volumes)
			settings.addProbes(written[i], containers[i].Ports)
			settings.addAmounts(written[i])
			containers[i].Settings = settings
		}
	}
	fill(t.Containers, spec.Containers)
	fill(t.InitContainers, spec.InitContainers)
}

func (s Settings) addCommand(c containerJSON) {
	for field, words := range map[string][]scalar{"command": c.Command, "args": c.Args} {
		texts := make([]string, len(words))
		for i, word := range words {
			texts[i] = withoutCapacity(word.text)
		}
		if len(texts) > 0 {
			s[SettingKey{Command, field}] = Setting{Digest: digest(texts), Field: field}
		}
	}
}

// SameCommand reports whether two containers have the same command and arguments.
func (s Settings) SameCommand(other Settings) bool {
	command, args := SettingKey{Command, "command"}, SettingKey{Command, "args"}
	return s[command] == other[command] && s[args] == other[args]
}

var (
	capacityNames  = []string{"_SPOT_", "_PREEMPTIBLE_", "_ONDEMAND_", "_ON_DEMAND_", "_CAPACITY_TYPE_", "_NODEPOOL_", "_NODE_POOL_", "_NODE_GROUP_", "_NODE_LIFECYCLE_"}
	capacityValues = []string{"spot", "preemptible", "ondemand", "on-demand", "on_demand"}
	// capacityTag is a kind of capacity as a whole value, or as in --tier=spot and team:a,capacity:spot.
	capacityTag = regexp.MustCompile(`(?i)(^|[=:])(?:spot|preemptible|on[-_]?demand|standard|regular)([,; ]|$)`)
)

// withoutCapacity gives one spelling to values that differ only in saying which twin they are on.
func withoutCapacity(value string) string { return capacityTag.ReplaceAllString(value, "${1}spot${2}") }

func namesCapacity(name, value string) bool {
	words := "_" + strings.ToUpper(name) + "_"
	if strings.Contains(words, "_CAPACITY_") && capacityTag.MatchString(value) {
		return true
	}
	return slices.ContainsFunc(capacityNames, func(word string) bool { return strings.Contains(words, word) }) ||
		slices.ContainsFunc(capacityValues, func(word string) bool { return strings.EqualFold(value, word) })
}

func (s Settings) addEnvironment(c containerJSON, workloadName string) {
	for _, variable := range c.Env {
		value := variable.Value.text
		setting := Setting{Digest: maphash.String(digestSeed, withoutCapacity(value)), Field: "env"}
		if variable.From != nil {
			setting.Digest = digest(flatten(variable.From))
		}
		setting.TellsTwinsApart, setting.IsOwnName = namesCapacity(variable.Name, value), value == workloadName
		s[SettingKey{Environment, variable.Name}] = setting
	}
}

// configVolumes digests the ConfigMaps and Secrets behind each volume that has any.
func configVolumes(volumes []volumeJSON) map[string]uint64 {
	digests := map[string]uint64{}
	for _, volume := range volumes {
		sources := append(volume.Projected.Sources, volume.configSource) //nolint:gocritic // the decoded list is not used again
		sources = slices.DeleteFunc(sources, func(source configSource) bool { return source == configSource{} })
		if len(sources) > 0 {
			digests[volume.Name] = digest(sources)
		}
	}
	return digests
}

func (s Settings) addConfiguration(c containerJSON, volumes map[string]uint64) {
	for _, from := range c.EnvFrom {
		name := "ConfigMap " + from.ConfigMap.Name
		if from.Secret.Name != "" {
			name = "Secret " + from.Secret.Name
		}
		s[SettingKey{Configuration, name}] = Setting{Digest: digest(from.Prefix), Field: "envFrom"}
	}
	for _, mount := range c.Mounts {
		if sources, isConfig := volumes[mount.Name]; isConfig {
			s[SettingKey{Configuration, "the volume at " + mount.Path}] = Setting{Digest: sources ^ digest(mount.SubPath), Field: "volumeMounts"}
		}
	}
}

func (s Settings) addProbes(c containerJSON, ports []Port) {
	for field, probe := range map[string]map[string]any{"readinessProbe": c.Readiness, "livenessProbe": c.Liveness, "startupProbe": c.Startup} {
		if len(probe) == 0 {
			continue
		}
		fields := flatten(probe)
		for name, value := range fields {
			port := slices.IndexFunc(ports, func(p Port) bool { return p.Name == value })
			if strings.HasSuffix(name, ".port") && port >= 0 {
				fields[name] = ports[port].Number.text
			}
		}
		s[SettingKey{Probes, field}] = Setting{Digest: digest(fields), Field: field}
	}
}

func (s Settings) addAmounts(c containerJSON) {
	for name, amount := range c.Resources.Limits {
		limit := Setting{Digest: digest(plainAmount(amount.text)), Field: "resources"}
		s[SettingKey{Amounts, "limits." + name}] = limit
		s[SettingKey{Amounts, "requests." + name}] = limit // A lone limit is the request too.
	}
	for name, amount := range c.Resources.Requests {
		s[SettingKey{Amounts, "requests." + name}] = Setting{Digest: digest(plainAmount(amount.text)), Field: "resources"}
	}
}

// ordinaryAmount leaves out large exponents, which take the parser a very long time.
var ordinaryAmount = regexp.MustCompile(`^[\d.]{1,24}([a-zA-Z]{0,2}|[eE]\d\d?)$`)

// plainAmount gives one spelling to 0.5 and 500m, and to 1Gi and 1024Mi.
func plainAmount(text string) string {
	if !ordinaryAmount.MatchString(text) {
		return text
	}
	quantity, err := apiresource.ParseQuantity(text)
	if err != nil {
		return text
	}
	return fmt.Sprintf("%.12g", quantity.AsApproximateFloat64())
}

// defaults are what the API server fills in, in probes and in a variable's valueFrom.
var defaults = map[string]string{
	"initialDelaySeconds": "0", "periodSeconds": "10", "timeoutSeconds": "1", "successThreshold": "1", "failureThreshold": "3",
	"httpGet.scheme": "HTTP", "httpGet.path": "/", "fieldRef.apiVersion": "v1", "resourceFieldRef.divisor": "0",
	"configMapKeyRef.optional": "false", "secretKeyRef.optional": "false",
}

// flatten lists two levels of fields by their dotted paths, less those that only repeat a default.
func flatten(object map[string]any) map[string]string {
	fields := map[string]string{}
	add := func(name string, value any) {
		encoded, _ := json.Marshal(value) // it came from JSON
		text := strings.Trim(string(encoded), `"`)
		if value != nil && text != defaults[name] {
			fields[name] = text
		}
	}
	for name, value := range object {
		inner, isObject := value.(map[string]any)
		if !isObject {
			add(name, value)
		}
		for innerName, innerValue := range inner {
			add(name+"."+innerName, innerValue)
		}
	}
	return fields
}
