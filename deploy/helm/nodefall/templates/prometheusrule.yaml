{{- if .Values.prometheusRule.enabled }}
{{- if not .Values.serviceMonitor.enabled }}
{{- fail "prometheusRule.enabled needs serviceMonitor.enabled: the rules select its jobs" }}
{{- end }}
{{- $name := include "nodefall.fullname" . }}
{{- $jobs := list }}
{{- range $component, $fields := include "nodefall.components" . | fromYaml }}
{{- if ne $fields.kind "Job" }}
{{- $jobs = append $jobs (printf "%s-%s" $name $component) }}
{{- end }}
{{- end }}
{{- $ours := printf "namespace=%q, job=~%q" .Release.Namespace (join "|" $jobs) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "nodefall.metadata" (dict "root" . "name" $name) | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: nodefall
      rules:
        {{- range $jobs }}
        - alert: NodefallDown
          expr: absent(up{namespace={{ quote $.Release.Namespace }}, job={{ quote . }}} == 1)
          for: 5m
          labels: {severity: critical, job: {{ . }}}
          annotations:
            summary: No Pod of {{ . }} is running, so lost Nodes go unreported.
        {{- end }}
        - alert: NodefallStoreDown
          expr: min by (namespace) (nodefall_store_up{ {{- $ours -}} }) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: nodefall cannot read its store.
        - alert: NodefallStoreUnwritable
          {{- /* A store that is down has its own alert. */}}
          expr: min by (namespace) (nodefall_store_writable{ {{- $ours -}} } unless nodefall_store_up{ {{- $ours -}} } == 0) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: nodefall can read its store, but cannot write to it.
        - alert: NodefallEntriesRetried
          expr: sum by (namespace, reason) (rate(nodefall_entries_total{ {{- $ours }}, outcome="retried"}[5m])) > 0
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: Log entries are going back to Pub/Sub, because calls to {{ "{{ $labels.reason }}" }} fail.
        - alert: NodefallDeliveryBehind
          expr: max by (namespace) (nodefall_episodes_behind{ {{- $ours -}} }) > 0
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: Slack has been behind on at least one episode for 10 minutes.
        - alert: NodefallPagesFailing
          {{- /* Summed over the states, so that a page that goes from one to the other does not restart the wait. */}}
          expr: sum by (namespace, receiver) (max by (namespace, receiver, state) (nodefall_pages_failing{ {{- $ours -}} , state!="partly-sent"})) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The receiver {{ "{{ $labels.receiver }}" }} is not taking nodefall's pages.
        - alert: NodefallWorkflowStuck
          expr: sum by (namespace, workflow_type) (increase(temporal_workflow_task_execution_failed_total{ {{- $ours -}} }[15m])) > 0
          for: 20m
          labels: {severity: critical}
          annotations:
            summary: A workflow of type {{ "{{ $labels.workflow_type }}" }} keeps failing, and its message is not kept true.
        - alert: NodefallActivityFailing
          {{- /* The window is longer than the longest wait between two attempts. */}}
          expr: sum by (namespace, activity) (increase(nodefall_failing_activity_attempts_total{ {{- $ours -}} }[7m])) > 0
          for: 12m
          labels: {severity: critical}
          annotations:
            summary: The activity {{ "{{ $labels.activity }}" }} keeps failing, and its workflow waits for it.
        - alert: NodefallSlackSocketDown
          {{- /* One connected Pod serves every click. Without an app token there is no series, and no alert. */}}
          expr: max by (namespace) (nodefall_slack_socket_connected{ {{- $ours -}} }) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: No Pod has a socket to Slack, so the buttons and /nodefall do not work.
        - alert: NodefallFeedLagging
          expr: min by (namespace, cluster) (nodefall_feed_lag_seconds{ {{- $ours -}} }) > 300
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The newest fact of {{ "{{ $labels.cluster }}" }} is over 5 minutes old.
        - alert: NodefallClusterUntrusted
          expr: max by (namespace, cluster) (nodefall_cluster_trusted{ {{- $ours -}} }) == 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Counts for {{ "{{ $labels.cluster }}" }} may be short until it is bootstrapped.
        - alert: NodefallTemporalRecovered
          {{- $recoveries := printf `{__name__=~"nodefall_rebuilt_workflows_total|nodefall_temporal_restarts_total", %s}` $ours }}
          {{- /* A new Pod rebuilds before its first scrape, so a series that begins above 0 has risen too. */}}
          expr: >-
            sum by (namespace) (
            increase({{ $recoveries }}[30m]) > 0
            or ({{ $recoveries }} > 0 unless last_over_time({{ $recoveries }}[1d] offset 30m))
            )
          labels: {severity: warning}
          annotations:
            summary: In the last 30 minutes, the built-in Temporal was restarted, or lost workflows were rebuilt from the store.
        - alert: NodefallRecordUnreadable
          {{- $reads := printf `nodefall_unreadable_records_total{%s}` $ours }}
          {{- /* A new Pod may meet one before its first scrape. */}}
          expr: >-
            sum by (namespace, collection) (
            increase({{ $reads }}[1h]) > 0
            or ({{ $reads }} > 0 unless last_over_time({{ $reads }}[1d] offset 1h))
            )
          labels: {severity: warning}
          annotations:
            summary: A record in {{ "{{ $labels.collection }}" }} is damaged, so some counts may be short and notify nobody.
        - alert: NodefallEntriesRejected
          expr: sum by (namespace, reason) (increase(nodefall_entries_total{ {{- $ours }}, outcome="rejected", reason!="not-our-cluster"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Log entries were dropped as {{ "{{ $labels.reason }}" }}.
{{- end }}
