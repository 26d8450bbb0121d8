package check_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/core/advice"
)

type cases map[string]input

var (
	floor     = app{name: "floor", replicas: 2, pod: eksStandard + ", " + apart}
	spotTwin  = app{replicas: 4, pod: eksSpot}
	mixedPool = pool{requirements: in(capacityType, "spot, on-demand")}
	slowApp   = app{replicas: 2, container: "readinessProbe: {initialDelaySeconds: 60}"}
)

const (
	cpuTarget        = "metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]"
	nightly          = `schedule: "0 1 * * *", duration: 5h`
	disks            = "volumeClaimTemplates: [{metadata: {name: data}}]"
	ignoreDisruption = "{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}"
)

var ruleCases = map[advice.Name]struct{ failing, passing cases }{
	advice.AllOnSpot: {cases{
		"only a Spot Deployment":     {service, spotTwin},
		"a worker":                   {app{kind: "StatefulSet", replicas: 3, pod: aksSpot}},
		"Spot is preferred":          {service, app{replicas: 3, pod: prefers(in(capacityType, "spot"))}},
		"Karpenter picks Spot first": {service, app{replicas: 3}, mixedPool},
		"the floor is scaled to 0":   {service, spotTwin, app{name: "floor", pod: eksStandard}},
		"below the declared floor":   {service, spotTwin, app{name: "floor", replicas: 2, pod: eksStandard, annotations: "nodefall/floor: 3"}},
		"it scales to zero":          {service, spotTwin, keda("web", "")},
		"the floor scales to zero":   {service, spotTwin, floor, keda("floor", "")},
		"KEDA's HTTP add-on":         {service, app{pod: eksSpot}, "{apiVersion: http.keda.sh/v1alpha1, kind: HTTPScaledObject, metadata: {name: web}, spec: {scaleTargetRef: {name: web}}}"},
		"Knative":                    {knative("", eksSpot)},
		"another component":          {app{replicas: 2, pod: eksSpot, labels: "app: web, app.kubernetes.io/component: queue"}, floor},
		"placed on Spot":             {service, app{replicas: 2}, node("a", capacityType+": spot"), node("b", ""), pod("p", "a", "")},
	}, cases{
		"a floor":                   {service, spotTwin, floor},
		"a floor by label alone":    {spotTwin, floor},
		"paused at zero":            {service, spotTwin, strings.Replace(keda("web", ""), "{name: web}", "{name: web, annotations: {autoscaling.keda.sh/paused-replicas: 0}}", 1)},
		"a twin of unknown status":  {service, app{replicas: 3, pod: gkeSpot}, app{name: "other", replicas: 2}},
		"a toleration only permits": {service, app{replicas: 3, pod: gkeToleration}},
		"a label that sounds Spot":  {service, app{replicas: 3, pod: "nodeSelector: {lifecycle: spot}"}},
		"a pool that does not say":  {service, app{replicas: 3}, pool{}},
		"a spread over capacity":    {service, app{replicas: 4, pod: spread(capacityType)}, mixedPool},
		"Jobs and DaemonSets":       {app{kind: "Job", pod: eksSpot}, app{kind: "CronJob", pod: eksSpot}, app{kind: "DaemonSet", replicas: 1, pod: eksSpot}},
	}},
	advice.SingleReplica: {cases{
		"one replica":            {service, app{replicas: 1}},
		"an HPA that goes to 1":  {service, app{replicas: 3}, hpa("v1", "maxReplicas: 5")},
		"a Knative minimum of 1": {knative("autoscaling.knative.dev/min-scale: 1", "")},
		"behind two Services":    {service, strings.Replace(service, "name: web", "name: headless", 1), app{kind: "StatefulSet", replicas: 1}},
	}, cases{
		"twins of one each":   {service, app{replicas: 1}, app{name: "other", replicas: 1}},
		"an HPA minimum of 2": {service, app{replicas: 1}, hpa("v2", "minReplicas: 2, maxReplicas: 5")},
		"a KEDA minimum of 2": {service, app{replicas: 1}, keda("web", "minReplicaCount: 2")},
		"it scales to zero":   {service, app{replicas: 1}, keda("web", "")},
		"scaled to 0":         {service, app{}},
		"a DaemonSet":         {service, app{kind: "DaemonSet", replicas: 1}},
		"a Helm test":         {"{apiVersion: v1, kind: Pod, metadata: {name: t, annotations: {helm.sh/hook: test}}, spec: {containers: [{image: x}]}}"},
	}},
	advice.SharedNode: {cases{
		"no constraint":          {service, app{replicas: 3}},
		"hostname maxSkew alone": {service, app{replicas: 3, pod: spread(hostname)}},
		"a soft spread":          {app{replicas: 3, pod: strings.Replace(spread(zone), "DoNotSchedule", "ScheduleAnyway", 1)}},
		"a selector that misses": {app{replicas: 3, pod: strings.Replace(apart, "app: web", "app: api", 1)}},
		"the floor may share":    {service, spotTwin, app{name: "floor", replicas: 2, pod: eksStandard}},
		"they do share":          {service, app{replicas: 2, pod: apart}, node("a", ""), pod("p", "a", ""), pod("q", "a", "")},
	}, cases{
		"anti-affinity":            {service, app{replicas: 3, pod: apart}},
		"minDomains":               {service, app{replicas: 3, pod: spread(hostname, "minDomains: 2")}},
		"a hard zone spread":       {service, app{replicas: 3, pod: spread(zone)}},
		"a host port":              {service, app{replicas: 3, container: "ports: [{hostPort: 80}]"}},
		"twins on different Nodes": {service, spotTwin, app{name: "floor", replicas: 1, pod: eksStandard}},
		"twins that repel":         {service, app{replicas: 1, pod: apart}, app{name: "other", replicas: 1}},
		"they do not share":        {service, app{replicas: 2}, node("a", ""), node("b", ""), pod("p", "a", ""), pod("q", "b", "")},
	}},
	advice.ImageSkew: {cases{
		"another tag":          {service, floor, app{replicas: 2, pod: eksSpot, image: "web:2"}},
		"another repository":   {service, floor, app{replicas: 2, pod: eksSpot, image: "registry:5000/web:1"}},
		"twins by label alone": {floor, app{replicas: 2, pod: eksSpot, image: "web:2"}},
		"a silent floor":       {service, app{name: "floor", replicas: 2}, app{replicas: 2, pod: gkeSpot, image: "web:2"}},
	}, cases{
		"the same image":          {service, floor, spotTwin},
		"the same, spelt in full": {service, floor, app{replicas: 2, pod: eksSpot, image: "docker.io/library/web:1@sha256:ab"}},
		"a canary off Spot":       {service, floor, app{replicas: 1, pod: eksStandard, image: "web:2"}},
		"a parked twin":           {service, floor, app{pod: eksSpot, image: "web:2"}},
		"another app":             {floor, app{labels: "app: api", replicas: 2, pod: eksSpot, image: "web:2"}},
		"a worker of the app":     {floor, app{replicas: 2, pod: eksSpot, image: "web:2", container: "args: [work]"}},
	}},
	advice.TwinDrift: {cases{
		"a value":                       twinsWith("env: [{name: A, value: x}]", "env: [{name: A, value: z}]"),
		"a variable on one side":        twinsWith("", "env: [{name: A, value: x}]"),
		"a lone variable with its name": twinsWith("env: [{name: DB, value: web}]", ""),
		"a lone standard mode":          twinsWith("", "env: [{name: AWS_RETRY_MODE, value: standard}]"),
		"a tag beside the capacity":     twinsWith("args: ['a=1,tier=spot']", "args: ['a=2,tier=on-demand']"),
		"a Secret's key":                twinsWith("env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: a}}}]", "env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: b}}}]"),
		"envFrom":                       twinsWith("envFrom: [{configMapRef: {name: a}}]", "envFrom: [{configMapRef: {name: b}}]"),
		"a probe's path":                twinsWith("livenessProbe: {httpGet: {path: /a, port: 80}}", "livenessProbe: {httpGet: {path: /b, port: 80}}"),
		"a limit":                       twinsWith("resources: {limits: {memory: 1Gi}}", "resources: {limits: {memory: 1G}}"),
		"arguments":                     twinsWith("args: [--fast]", ""),
		"twins by label alone":          twinsWith("env: [{name: A, value: x}]", "")[1:],
		"a mounted ConfigMap": {service,
			app{replicas: 2, pod: eksSpot + ", volumes: [{name: v, configMap: {name: a}}]", container: "volumeMounts: [{name: v, mountPath: /etc/app}]"},
			app{name: "floor", replicas: 2, pod: eksStandard + ", volumes: [{name: v, projected: {sources: [{configMap: {name: b}}]}}]", container: "volumeMounts: [{name: v, mountPath: /etc/app}]"}},
	}, cases{
		"another order":         twinsWith("env: [{name: A, value: 1}, {name: B}]", `env: [{name: B, value: ""}, {name: A, value: "1"}]`),
		"another spelling":      twinsWith("resources: {limits: {cpu: 0.5, memory: 1Gi}}", "resources: {requests: {cpu: 500m}, limits: {cpu: 500m, memory: 1024Mi}}"),
		"a default written out": twinsWith("readinessProbe: {httpGet: {port: 80}}", "readinessProbe: {httpGet: {port: 80, path: /, scheme: HTTP}, periodSeconds: 10}"),
		"a port by name":        twinsWith("ports: [{name: http, containerPort: 80}], readinessProbe: {tcpSocket: {port: http}}", probed),
		"each says what it is":  twinsWith("env: [{name: TIER, value: spot}, {name: ON_SPOT, value: true}, {name: ME, value: web}]", "env: [{name: TIER, value: on-demand}, {name: ME, value: floor}]"),
		"a flag or tag says so": twinsWith("args: [--tier=spot], env: [{name: TAGS, value: 'on:spot,a:b'}]", "args: [--tier=standard], env: [{name: TAGS, value: 'on:on-demand,a:b'}]"),
		"a sidecar for Spot":    {service, floor, app{replicas: 2, pod: eksSpot + ", initContainers: [{name: notice, image: n, restartPolicy: Always, args: [x]}]"}},
		"a canary off Spot":     {service, floor, app{replicas: 1, pod: eksStandard, container: "env: [{name: A, value: x}]"}},
		"one of two floors":     append(twinsWith("args: [a]", "args: [b]"), app{name: "green", replicas: 2, pod: eksStandard, container: "args: [a]"}),
	}},
	advice.PDBSelectsNothing: {cases{
		"a typing mistake": {app{replicas: 2, labels: "app: wbe"}, pdb("a", "maxUnavailable: 1")},
		"an expression":    {app{replicas: 2}, pdbOver("{matchExpressions: [" + in("app", "api, db") + "]}")},
		"no selector":      {app{replicas: 2}, pdbOver("null")},
	}, cases{
		"an expression": {app{replicas: 2}, pdbOver("{matchExpressions: [" + in("app", "api, web") + "]}")},
		"scaled to 0":   {app{}, pdb("a", "maxUnavailable: 1")},
		"a CronJob":     {app{kind: "CronJob"}, pdb("a", "maxUnavailable: 0")},
		"a Pod by name": {app{kind: "StatefulSet", replicas: 2}, pdbOver("{matchLabels: {statefulset.kubernetes.io/pod-name: web-0}}")},
		"a running Pod": {pod("p", "a", ""), pdb("a", "maxUnavailable: 1")},
	}},
	advice.PreStopExceedsGrace: {cases{
		"the sleep action": {app{replicas: 2, container: "lifecycle: {preStop: {sleep: {seconds: 31}}}"}},
		"a bare number":    {app{replicas: 2, container: "lifecycle: {preStop: {exec: {command: [/bin/sleep, 60]}}}"}},
		"past the notice":  {app{replicas: 2, pod: gkeSpot, container: "lifecycle: {preStop: {sleep: {seconds: 20}}}"}},
	}, cases{
		"within the grace":  {app{replicas: 2, pod: "terminationGracePeriodSeconds: 90", container: "lifecycle: {preStop: {sleep: {seconds: 60}}}"}},
		"no hook, no grace": {app{replicas: 2, pod: "terminationGracePeriodSeconds: 0"}},
		"after the start":   {app{replicas: 2, container: "lifecycle: {postStart: {sleep: {seconds: 60}}}"}},
	}},
	advice.JobFailsOnPreemption: {cases{
		"no retry":                  {spotJob("backoffLimit: 0")},
		"no retry of an index":      {spotJob("backoffLimitPerIndex: 0")},
		"a CronJob":                 {app{kind: "CronJob", pod: eksSpot, spec: "backoffLimit: 0"}},
		"a policy for another case": {spotJob("backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [42]}}]}")},
		"a fatal rule comes first":  {spotJob("podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [0]}}, " + ignoreDisruption + "]}")},
	}, cases{
		"the default retries":     {spotJob("")},
		"disruptions are ignored": {spotJob("backoffLimit: 0, podFailurePolicy: {rules: [" + ignoreDisruption + "]}")},
		"a fatal code of its own": {spotJob("podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}")},
		"not known to be on Spot": {app{kind: "Job", spec: "backoffLimit: 0"}},
	}},
	advice.StatefulSetLostWhole: {cases{
		"disks in one zone":  {service, app{kind: "StatefulSet", replicas: 3, pod: apart, spec: disks}},
		"it tolerates Spot":  {app{kind: "StatefulSet", replicas: 3, pod: gkeToleration}},
		"placed in one zone": {app{kind: "StatefulSet", replicas: 2, spec: disks}, node("a", zone+": x"), node("b", zone+": x"), pod("p", "a", ""), pod("q", "b", "")},
	}, cases{
		"spread over zones":   {app{kind: "StatefulSet", replicas: 3, pod: spread(zone), spec: disks}},
		"no disks":            {app{kind: "StatefulSet", replicas: 3, pod: apart}},
		"one replica":         {app{kind: "StatefulSet", replicas: 1, spec: disks}},
		"all-on-spot says so": {app{kind: "StatefulSet", replicas: 3, pod: eksSpot}},
		"one for each zone":   {service, app{kind: "StatefulSet", replicas: 2, spec: disks}, app{kind: "StatefulSet", name: "b", replicas: 2, spec: disks}},
	}},
	advice.GraceExceedsNotice: {cases{
		"the default on GKE": {app{replicas: 2, pod: gkeSpot}},
		"31 s on AKS":        {app{replicas: 2, pod: aksSpot + ", terminationGracePeriodSeconds: 31"}},
		"121 s on EKS":       {app{kind: "CronJob", pod: eksSpot + ", terminationGracePeriodSeconds: 121"}},
	}, cases{
		"15 s on GKE":           {app{replicas: 2, pod: gkeSpot + ", terminationGracePeriodSeconds: 15"}},
		"the default on AKS":    {app{replicas: 2, pod: aksSpot}},
		"120 s under Karpenter": {app{replicas: 2, pod: "terminationGracePeriodSeconds: 120"}, mixedPool},
		"off Spot":              {app{replicas: 2, pod: eksStandard + ", terminationGracePeriodSeconds: 600"}},
		"tolerates everything":  {app{kind: "DaemonSet", replicas: 1, pod: "tolerations: [{operator: Exists}], terminationGracePeriodSeconds: 600"}},
	}},
	advice.SlowReadiness: {cases{
		"no probe behind a Service": {service, app{replicas: 2}},
		"no probe on a port":        {app{replicas: 2, container: "ports: [{containerPort: 80}]"}},
		"a delay of 15 s":           {service, app{replicas: 2, container: "readinessProbe: {initialDelaySeconds: 15}"}},
		"a sidecar's delay":         {app{replicas: 2, pod: "initContainers: [{name: proxy, restartPolicy: Always, readinessProbe: {initialDelaySeconds: 20}}]"}},
		"a long delay":              {service, slowApp},
	}, cases{
		"a probe":             {service, app{replicas: 2, container: probed}},
		"a delay of 14 s":     {service, app{replicas: 2, container: "readinessProbe: {initialDelaySeconds: 14}"}},
		"Knative's own probe": {knative("", "")},
		"a startup probe":     {service, app{replicas: 2, container: probed + ", startupProbe: {failureThreshold: 60}"}},
		"a worker":            {app{replicas: 2, container: "ports: [{name: http-metrics}]"}},
		"a Job":               {service, app{kind: "Job"}},
	}},
	advice.RolloutGap: {cases{
		"Recreate":             {service, spotTwin, app{name: "floor", replicas: 2, pod: eksStandard, spec: "strategy: {type: Recreate}"}},
		"all unavailable":      {service, app{replicas: 2, spec: "strategy: {rollingUpdate: {maxUnavailable: 100%}}"}},
		"both round down to 0": {service, app{replicas: 1, spec: "strategy: {rollingUpdate: {maxSurge: 0}}"}},
	}, cases{
		"the defaults":     {service, spotTwin, app{name: "floor", replicas: 1, pod: eksStandard}},
		"99% rounds down":  {service, app{replicas: 2, spec: "strategy: {rollingUpdate: {maxUnavailable: 99%}}"}},
		"Recreate on Spot": {service, floor, app{replicas: 2, pod: eksSpot, spec: "strategy: {type: Recreate}"}},
		"a second floor":   {service, spotTwin, floor, app{name: "other", replicas: 2, pod: eksStandard, spec: "strategy: {type: Recreate}"}},
		"a lone worker":    {app{replicas: 1, spec: "strategy: {type: Recreate}"}},
	}},
	advice.SpotCannotScale: {cases{
		"no room":            {app{replicas: 4, pod: eksSpot, container: "resources: {requests: {cpu: 1}}"}, hpa("v2", "minReplicas: 4, maxReplicas: 4")},
		"no request":         {spotTwin, hpa("v2", "maxReplicas: 9, "+cpuTarget)},
		"no request, v1":     {spotTwin, hpa("v1", "maxReplicas: 9, targetCPUUtilizationPercentage: 60")},
		"the implied metric": {spotTwin, hpa("v2", "maxReplicas: 9")},
	}, cases{
		"a limit is a request": {app{replicas: 4, pod: eksSpot, container: "resources: {limits: {cpu: 1}}"}, hpa("v2", "maxReplicas: 9, "+cpuTarget)},
		"an absolute target":   {spotTwin, hpa("v2", "maxReplicas: 9, metrics: [{resource: {name: cpu, target: {averageValue: 1}}}]")},
		"a LimitRange":         {spotTwin, hpa("v2", "maxReplicas: 9"), "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}}"},
		"Autopilot":            {app{replicas: 2, pod: "nodeSelector: {cloud.google.com/compute-class: autopilot-spot}"}, hpa("v2", "maxReplicas: 9")},
		"a fixed floor":        {app{replicas: 2, pod: eksStandard}, hpa("v2", "minReplicas: 2, maxReplicas: 2")},
	}},
	advice.PDBBlocksDrain: {cases{
		"none unavailable":   {app{replicas: 3}, pdb("a", "maxUnavailable: 0%")},
		"80% of 4 rounds up": {app{replicas: 4}, pdb("a", "minAvailable: 80%")},
		"at the HPA minimum": {app{replicas: 5}, hpa("v2", "minReplicas: 2, maxReplicas: 5"), pdb("a", "minAvailable: 2")},
		"at KEDA's one Pod":  {app{replicas: 5}, keda("web", ""), pdb("a", "minAvailable: 1")},
		"two PDBs":           {app{replicas: 3}, pdb("a", "maxUnavailable: 1"), pdb("b", "maxUnavailable: 1")},
		"{} in v1 is all":    {app{replicas: 1}, "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {selector: {}, minAvailable: 1}}"},
	}, cases{
		"80% of 5":              {app{replicas: 5}, pdb("a", "minAvailable: 80%")},
		"1% of 1 rounds up":     {app{replicas: 1}, pdb("a", "maxUnavailable: 1%")},
		"twins are summed":      {floor, spotTwin, pdb("a", "minAvailable: 5")},
		"it matches nothing":    {pool{}, pdb("a", "maxUnavailable: 0")},
		"a DaemonSet":           {app{kind: "DaemonSet", replicas: 1}, pdb("a", "minAvailable: 1")},
		"{} in v1beta1 is none": {app{replicas: 1}, "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {selector: {}, minAvailable: 1}}"},
	}},
	advice.ProtectionUnbounded: {cases{
		"no bound":            {app{replicas: 2, podAnnotations: protected}, pool{}},
		"a Job that may hang": {app{kind: "Job", podAnnotations: protected}, pool{}},
	}, cases{
		"a grace period":      {app{replicas: 2, podAnnotations: protected}, pool{node: "terminationGracePeriod: 1h"}},
		"a duration":          {app{replicas: 2, podAnnotations: "karpenter.sh/do-not-disrupt: 4h"}, pool{}},
		"a Job's deadline":    {app{kind: "Job", podAnnotations: protected, spec: "activeDeadlineSeconds: 600"}, pool{}},
		"no NodePool":         {app{replicas: 2, podAnnotations: protected}},
		"a pool it can't use": {app{replicas: 2, podAnnotations: protected}, pool{node: "taints: [{key: gpu, effect: NoSchedule}]"}},
	}},
	advice.BudgetBadSchedule: {cases{
		"a range that wraps":  {budgets(`{nodes: "0", schedule: "0 0 * * sat-sun", duration: 24h}`)},
		"a time zone":         {budgets(`{schedule: "CRON_TZ=Asia/Seoul 0 1 * * *", duration: 5h}`)},
		"no duration":         {budgets(`{schedule: "@daily"}`)},
		"a date never coming": {budgets(`{schedule: "0 0 30 2 *", duration: 1h}`)},
	}, cases{
		"a list of days": {budgets(`{nodes: "0", schedule: "0 0 * * sat,sun", duration: 24h}`)},
		"a leap day":     {budgets(`{schedule: "0 0 29 2 *", duration: 1h}`)},
	}},
	advice.BudgetUnlimited: {cases{
		"only a schedule":  {budgets(`{nodes: "1", ` + nightly + `}`)},
		"an empty list":    {budgets("")},
		"a missing reason": {budgets(`{nodes: "1", reasons: [Empty, Underutilized]}`)},
		"a missing minute": {budgets(`{nodes: "1", schedule: "@daily", duration: 23h59m}`)},
		"a missing month":  {budgets(`{nodes: "1", schedule: "0 0 * 1-11 *", duration: 24h}`)},
	}, cases{
		"the default":           {pool{}},
		"windows that meet":     {budgets(`{nodes: "1", ` + nightly + `}, {nodes: "3", schedule: "0 6 * * *", duration: 19h}`)},
		"a reason that is off":  {pool{disruption: `consolidationPolicy: WhenEmpty, budgets: [{reasons: [Empty, Drifted]}]`}},
		"a schedule that fails": {budgets(`{schedule: "0 0 * * 7", duration: 1h}`)},
	}},
	advice.BudgetAlwaysZero: {cases{
		"a daily 24 hours":  {budgets(`{nodes: "0", schedule: "0 0 * * *", duration: 24h}`)},
		"windows that meet": {budgets(`{nodes: "0", ` + nightly + `}, {nodes: "0%", schedule: "0 6 * * *", duration: 19h}`)},
	}, cases{
		"one hour is left":   {budgets(`{nodes: 10%}, {nodes: "0", schedule: "0 0 * * *", duration: 23h}`)},
		"only drift is held": {budgets(`{nodes: 10%}, {nodes: "0", reasons: [Drifted]}`)},
	}},
	advice.BudgetNeverBinds: {cases{
		"a window read as permission": {budgets(`{nodes: 10%}, {nodes: 33%, ` + nightly + `}`)},
		"a reason read as permission": {budgets(`{nodes: 100%, reasons: [Empty]}, {nodes: "5"}`)},
		"one of two equals":           {budgets(`{nodes: "2"}, {nodes: "2"}`)},
		"no reasons":                  {budgets(`{nodes: 10%}, {nodes: "0", reasons: []}`)},
	}, cases{
		"a stricter night":     {budgets(`{nodes: 20%}, {nodes: "1", ` + nightly + `}`)},
		"it depends on size":   {budgets(`{nodes: 20%}, {nodes: "5"}`)},
		"a yearly freeze":      {budgets(`{nodes: 20%}, {nodes: "0", schedule: "0 0 24 12 *", duration: 72h}`)},
		"a budget each reason": {budgets(`{nodes: 100%, reasons: [Empty]}, {nodes: "1", reasons: [Drifted, Underutilized]}`)},
	}},
	advice.ConsolidationChurn: {cases{
		"0s":                   {slowApp, pool{disruption: "consolidateAfter: 0s"}},
		"0s by default":        {slowApp, pool{}},
		"a long startup probe": {app{replicas: 2, container: "startupProbe: {failureThreshold: 30}"}, pool{}},
	}, cases{
		"a delay":           {slowApp, pool{disruption: "consolidateAfter: 10m"}},
		"only empty Nodes":  {slowApp, pool{disruption: "consolidationPolicy: WhenEmpty, consolidateAfter: 0s"}},
		"a fast start":      {app{replicas: 2, container: probed}, pool{}},
		"another pool":      {slowApp, pool{node: "taints: [{key: gpu, effect: NoSchedule}]"}},
		"a budget stops it": {slowApp, budgets(`{nodes: "0", reasons: [Underutilized]}`)},
	}},
	advice.MisplacedField: {cases{
		"expireAfter as in v1beta1": {pool{disruption: "expireAfter: 24h"}},
		"expireAfter as in v1":      {pool{version: "v1beta1", node: "expireAfter: 24h"}},
		"budgets under spec":        {pool{spec: "budgets: []"}},
		"a time zone":               {budgets("{timezone: Asia/Seoul}")},
		"a missing s":               {budgets("{reason: [Empty]}")},
	}, cases{
		"v1":            {pool{node: "expireAfter: 24h, terminationGracePeriod: 1h", spec: "limits: {nodes: 5}, weight: 1"}},
		"v1beta1":       {pool{version: "v1beta1", disruption: "expireAfter: 24h", node: "kubelet: {}"}},
		"a newer field": {pool{disruption: "somethingNew: 1"}},
	}},
	advice.InvalidField: {cases{
		"a bare number":     {budgets("{nodes: 5}")},
		"over 100%":         {budgets("{nodes: 150%}")},
		"an unknown reason": {budgets("{reasons: [Expired]}")},
		"days":              {pool{node: "expireAfter: 30d"}},
	}, cases{
		"as the server prints them": {pool{node: "expireAfter: 168h0m0s", disruption: `consolidateAfter: Never, budgets: [{schedule: "@daily", duration: 1h0m0s}]`}},
	}},
}

func TestEveryRuleFailsAndPasses(t *testing.T) {
	for _, name := range advice.All() {
		require.NotEmpty(t, ruleCases[name].failing, name)
		require.NotEmpty(t, ruleCases[name].passing, name)
		for title, docs := range ruleCases[name].failing {
			t.Run(string(name)+"/fails/"+title, func(t *testing.T) {
				found := findings(docs.check(t, check.Options{}), name)
				require.Len(t, found, 1)
				assert.NotEmpty(t, found[0].Fix)
				assert.NotContains(t, found[0].Message, "%!")
				assert.Positive(t, found[0].Line)
				t.Log(found[0].Severity, found[0].Message)
			})
		}
		for title, docs := range ruleCases[name].passing {
			t.Run(string(name)+"/passes/"+title, func(t *testing.T) {
				assert.Empty(t, findings(docs.check(t, check.Options{}), name))
			})
		}
	}
}

func TestAnAnnotationSilencesOneRuleForOneObject(t *testing.T) {
	report := input{
		app{replicas: 1, pod: eksSpot, annotations: `nodefall/ignore: "single-replica, shared-nodes"`},
		app{name: "other", replicas: 1},
	}.check(t, check.Options{})

	require.Len(t, findings(report, advice.SingleReplica), 1)
	assert.Equal(t, "other", findings(report, advice.SingleReplica)[0].Object.Name)
	assert.Len(t, findings(report, advice.AllOnSpot), 1)
	assert.Equal(t, 1, report.Summary.Silenced)
	require.Len(t, report.Notes, 1)
	assert.Contains(t, report.Notes[0].Message, "does not exist")
}

func TestOptionsSayWhatManifestsCannot(t *testing.T) {
	docs := input{service, app{replicas: 4, pod: "nodeSelector: {pool: cheap}, " + gkeToleration}, app{name: "floor", replicas: 2, pod: "nodeSelector: {pool: main}"}}
	options := check.Options{}
	require.NoError(t, options.AddSpotLabel("pool=cheap"))
	require.NoError(t, options.AddFloor("web=2"))
	report := docs.check(t, options)
	assert.Empty(t, findings(report, advice.AllOnSpot))
	assert.Len(t, findings(report, advice.GraceExceedsNotice), 1)

	options.GKENotice = time.Minute
	require.NoError(t, options.AddFloor("default/web=3"))
	report = docs.check(t, options)
	assert.Len(t, findings(report, advice.AllOnSpot), 1)
	assert.Empty(t, findings(report, advice.GraceExceedsNotice))
}

func TestBudgetsTooDenseToFollowAreNoted(t *testing.T) {
	const everyMinute = `{schedule: "* * 2-28 * *", duration: 1m}`
	report := input{budgets(everyMinute + ", " + everyMinute)}.check(t, check.Options{})
	assert.Empty(t, report.Findings)
	require.Len(t, report.Notes, 1)
	assert.Contains(t, report.Notes[0].Message, "not assessed")
}

func TestAFloorThatCannotBeVerifiedIsNoted(t *testing.T) {
	report := input{service, app{replicas: 3}}.check(t, check.Options{Floors: map[string]int{"default/web": 2, "default/gone": 1}})
	assert.Empty(t, findings(report, advice.AllOnSpot))
	require.Len(t, report.Notes, 2)
	assert.Contains(t, report.Notes[0].Message, "default/gone")
	assert.Contains(t, report.Notes[1].Message, "does not tell")
}
