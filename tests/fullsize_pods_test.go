//go:build slow

package tests

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// The recording's Pods are about 1.5 KB. Those of a production cluster are this large.
const smallestFullPod, largestFullPod = 10_000, 20_000

type jsonObject = map[string]any

// withFullSizePods grows each Pod in the entries as production does: with a sidecar, its
// settings, and the managedFields that list every field again. The facts stay the same.
func withFullSizePods(tb testing.TB, entries [][]byte) (grown [][]byte) {
	for i, text := range entries {
		var entry jsonObject
		require.NoError(tb, json.Unmarshal(text, &entry))
		for _, key := range []string{"request", "response"} {
			if pod, _ := entry["protoPayload"].(jsonObject)[key].(jsonObject); pod["kind"] == "Pod" {
				growPod(pod, 28+i%40)
				size := len(encoded(tb, pod))
				require.True(tb, smallestFullPod <= size && size <= largestFullPod, "a Pod of %d bytes", size)
			}
		}
		grown = append(grown, encoded(tb, entry))
	}
	return grown
}

func encoded(tb testing.TB, object jsonObject) []byte {
	text, err := json.Marshal(object)
	require.NoError(tb, err)
	return text
}

func growPod(pod jsonObject, settings int) {
	metadata, spec := pod["metadata"].(jsonObject), pod["spec"].(jsonObject)
	var env, mounts, volumes []any
	for n := range settings {
		name := fmt.Sprint("PROXY_SETTING_", n)
		if n%4 == 0 {
			env = append(env, jsonObject{"name": name, "valueFrom": jsonObject{"secretKeyRef": jsonObject{"name": "proxy", "key": fmt.Sprint("setting-", n)}}})
		} else {
			env = append(env, jsonObject{"name": name, "value": fmt.Sprintf("https://backend-%d.mesh-system.svc.cluster.local:15012", n)})
		}
	}
	for _, name := range []string{"certificates", "envoy", "pod-info", "socket", "token", "trust-bundle"} {
		mounts = append(mounts, jsonObject{"name": name, "mountPath": "/var/run/mesh/" + name, "readOnly": true})
		volumes = append(volumes, jsonObject{"name": name, "configMap": jsonObject{"name": "mesh-" + name, "defaultMode": 420}})
	}
	probe := jsonObject{
		"httpGet":       jsonObject{"path": "/healthz/ready", "port": 15021, "scheme": "HTTP"},
		"periodSeconds": 15, "timeoutSeconds": 3, "successThreshold": 1, "failureThreshold": 4,
	}
	spec["volumes"] = volumes
	spec["containers"] = append(spec["containers"].([]any), jsonObject{
		"name": "proxy", "image": "registry.example/mesh/proxy:1.24.2", "env": env, "volumeMounts": mounts,
		"readinessProbe": probe, "livenessProbe": probe, "startupProbe": probe,
		"resources":       jsonObject{"limits": jsonObject{"cpu": "2", "memory": "1Gi"}, "requests": jsonObject{"cpu": "100m", "memory": "128Mi"}},
		"securityContext": jsonObject{"runAsUser": 1337, "runAsNonRoot": true, "capabilities": jsonObject{"drop": []any{"ALL"}}},
	})
	metadata["managedFields"] = []any{
		managedBy("kube-controller-manager", jsonObject{"metadata": metadata, "spec": spec}),
		managedBy("kubelet", jsonObject{"status": pod["status"]}),
	}
}

func managedBy(manager string, fields jsonObject) jsonObject {
	return jsonObject{
		"manager": manager, "operation": "Update", "apiVersion": "v1", "time": "2026-03-03T02:13:11Z",
		"fieldsType": "FieldsV1", "fieldsV1": fieldSet(fields),
	}
}

// fieldSet names a value's fields as an API server does.
func fieldSet(value any) jsonObject {
	set := jsonObject{}
	switch value := value.(type) {
	case jsonObject:
		for key, field := range value {
			set["."], set["f:"+key] = jsonObject{}, fieldSet(field)
		}
	case []any:
		for _, item := range value {
			if item, _ := item.(jsonObject); item["name"] != nil {
				set["."], set[fmt.Sprintf(`k:{"name":%q}`, item["name"])] = jsonObject{}, fieldSet(item)
			}
		}
	}
	return set
}
