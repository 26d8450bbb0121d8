package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/nodefall/nodefall/internal/text/timetext"
)

// defaultLogsLink opens Logs Explorer on the lost VMs' zone, or the cluster, at the episode's time.
const defaultLogsLink = "https://console.cloud.google.com/logs/query;query={query};startTime={from};endTime={to}?project={project}"

// Load resolves the settings for a command with the given parsed flags.
func Load(flags *pflag.FlagSet) (*Settings, error) {
	v := viper.New()
	v.SetEnvPrefix("nodefall")
	v.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	v.AutomaticEnv()
	var err error
	allFlags().VisitAll(func(flag *pflag.Flag) {
		if own := flags.Lookup(flag.Name); own != nil {
			flag = own
		}
		err = errors.Join(err, v.BindPFlag(flag.Name, flag))
	})
	if err != nil {
		return nil, err
	}
	path := v.GetString("config")
	if path == "" {
		return decode(v)
	}
	file, err := readFile(path)
	if err == nil {
		err = v.MergeConfigMap(file.settings)
	}
	if err != nil {
		return nil, fmt.Errorf("config file %s: %w", path, err)
	}
	settings, err := decode(v)
	return settings, file.hideValues(err)
}

// Defaults returns the settings that hold when nothing is configured, whatever the environment says.
func Defaults() *Settings {
	v := viper.New()
	if err := v.BindPFlags(allFlags()); err != nil {
		panic(err)
	}
	settings, err := decode(v)
	if err != nil {
		panic(err)
	}
	settings.SlackToken, settings.SlackAppToken = "", ""
	return settings
}

func allFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	for _, group := range groups {
		group.declare(flags)
	}
	return flags
}

func decode(v *viper.Viper) (*Settings, error) {
	settings := &Settings{Links: Links{Logs: defaultLogsLink}}
	var decoded mapstructure.Metadata
	hooks := mapstructure.ComposeDecodeHookFunc(decodeDuration, decodeBool, decodeList, refuseEmptyKeys, mapstructure.TextUnmarshallerHookFunc())
	if err := v.Unmarshal(settings, viper.DecodeHook(hooks), func(c *mapstructure.DecoderConfig) { c.Metadata = &decoded }); err != nil {
		return nil, fmt.Errorf("settings: %w", errors.Unwrap(err))
	}
	for _, key := range v.AllKeys() {
		// A key without a value never reaches the decoder.
		if top, _, _ := strings.Cut(key, "."); v.Get(key) == nil && !slices.Contains(slices.Concat(decoded.Keys, decoded.Unset, decoded.Unused), top) {
			decoded.Unused = append(decoded.Unused, key)
		}
	}
	if len(decoded.Unused) > 0 {
		for i, key := range decoded.Unused {
			decoded.Unused[i] = withoutJoinedValue(key)
		}
		slices.Sort(decoded.Unused)
		return nil, fmt.Errorf("config file %s: unknown key %s (keys are spelt like the flags, with hyphens)", settings.Config, strings.Join(decoded.Unused, ", "))
	}
	settings.SlackToken = Secret(strings.TrimSpace(os.Getenv("SLACK_BOT_TOKEN")))
	settings.SlackAppToken = Secret(strings.TrimSpace(os.Getenv("SLACK_APP_TOKEN")))
	if !strings.HasSuffix(settings.SlackAPIURL, "/") {
		settings.SlackAPIURL += "/"
	}
	_, wrongZone := timetext.ParseZone(settings.Timezone)
	if err := errors.Join(settings.validate(), wrongZone); err != nil {
		return nil, err
	}
	return settings, nil
}

// decodeDuration also sees bare numbers, which would otherwise pass as nanoseconds.
func decodeDuration(from, to reflect.Value) (any, error) {
	if to.Type() != reflect.TypeFor[timetext.Duration]() {
		return from.Interface(), nil
	}
	if from.Kind() == reflect.Map || from.Kind() == reflect.Slice {
		return nil, errors.New("takes one duration, such as 90s, 10m, 2h or 7d")
	}
	return timetext.ParseDuration(fmt.Sprint(from.Interface()))
}

// decodeBool takes the yes, no, on and off that Kubernetes' YAML does.
func decodeBool(from, to reflect.Value) (any, error) {
	if from.Kind() == reflect.String && to.Kind() == reflect.Bool {
		var value bool
		if yaml.Unmarshal([]byte(from.String()), &value) == nil {
			return value, nil
		}
	}
	return from.Interface(), nil
}

// refuseEmptyKeys catches "channel: #alerts", which YAML reads as a key and a comment.
func refuseEmptyKeys(from, to reflect.Value) (any, error) {
	if rule, ok := from.Interface().(map[string]any); ok && to.Type() == reflect.TypeFor[Service]() {
		for _, key := range slices.Sorted(maps.Keys(rule)) {
			if rule[key] == nil {
				return nil, fmt.Errorf("has no value for %s (a # starts a comment)", key)
			}
		}
	}
	return from.Interface(), nil
}

// decodeList splits a variable such as NODEFALL_SUBSCRIPTION="a, b".
func decodeList(from, to reflect.Value) (any, error) {
	if from.Kind() != reflect.String || to.Kind() != reflect.Slice {
		return from.Interface(), nil
	}
	return splitList(from.String()), nil
}

func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
