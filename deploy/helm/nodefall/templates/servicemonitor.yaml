{{- define "nodefall.service" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "nodefall.metadata" . | nindent 2 }}
  {{- if eq .kind "StatefulSet" }}
  annotations:
    # This component must run once, and only Prometheus uses the Service.
    nodefall/ignore: single-replica
  {{- end }}
spec:
  clusterIP: None
  # A Pod that is not ready has the metrics that say why.
  publishNotReadyAddresses: true
  selector:
    {{- include "nodefall.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- end -}}

{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "nodefall.metadata" (dict "root" . "name" (include "nodefall.fullname" .)) | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "nodefall.selector" (dict "root" .) | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- include "nodefall.each" (dict "root" . "template" "nodefall.service" "kinds" (list "Deployment" "StatefulSet")) }}
{{- end }}
