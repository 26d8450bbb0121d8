package simulate

import (
	"strings"
	"time"
)

// auditEvent is the API server's own record of the call in a Cloud Logging payload.
func (c *Cluster) auditEvent(at time.Duration, payload object) object {
	method, _ := payload["methodName"].(string)
	path, _ := payload["resourceName"].(string)
	caller, _ := payload["authenticationInfo"].(object)
	stamp := c.Origin.Add(at).Format(time.RFC3339Nano)
	event := object{
		"apiVersion": "audit.k8s.io/v1", "kind": "Event", "auditID": c.newUID(), "stage": "ResponseComplete",
		"verb": method[strings.LastIndexByte(method, '.')+1:], "objectRef": objectRef(path), "responseStatus": object{"code": 200},
		"user": object{"username": caller["principalEmail"]}, "requestReceivedTimestamp": stamp, "stageTimestamp": stamp,
	}
	if request, logged := payload["request"]; logged {
		event["requestObject"] = request
	}
	if response, logged := payload["response"].(object); logged {
		event["responseObject"] = response
		if response["status"] == "Failure" {
			event["responseStatus"] = response
		}
	}
	return event
}

// objectRef reads GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func objectRef(path string) object {
	parts := strings.Split(path, "/")
	ref := object{}
	if parts[0] != "core" {
		ref["apiGroup"] = parts[0]
	}
	parts = parts[2:]
	if parts[0] == "namespaces" {
		ref["namespace"], parts = parts[1], parts[2:]
	}
	for i, part := range parts {
		ref[[]string{"resource", "name", "subresource"}[i]] = part
	}
	return ref
}
