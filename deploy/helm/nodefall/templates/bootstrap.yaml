{{- /* Not a hook: a feed that is still starting must not fail the release. */ -}}
{{- define "nodefall.job" -}}
{{- $pod := include "nodefall.pod" . -}}
{{- /* A Job can be neither changed nor run again, so each revision names a new one. */ -}}
{{- $run := print .root.Release.Revision $pod | sha256sum | trunc 8 -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "nodefall.metadata" (merge (dict "name" (printf "%s-%s" .name $run)) (pick . "root" "component")) | nindent 2 }}
spec:
  backoffLimit: 6
  activeDeadlineSeconds: 3600
  template:
    {{- $pod | nindent 4 }}
{{- end -}}

{{- include "nodefall.each" (dict "root" . "template" "nodefall.job" "kinds" (list "Job")) }}
