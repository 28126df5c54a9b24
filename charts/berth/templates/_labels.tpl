{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
{{- end }}

{{/* Names are fixed: the scheduler's name and the CRDs allow one release to a cluster. */}}
{{- define "berth.metadata" -}}
name: berth
namespace: {{ .Release.Namespace }}
labels:
  {{- include "berth.selector" . | nindent 2 }}
{{- end }}

{{- define "berth.restricted" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "berth.schedulerConfig" -}}
{{- $config := .Files.Get "files/scheduler-config.yaml" | fromYaml }}
{{- $_ := set $config.leaderElection "resourceNamespace" .Release.Namespace }}
{{- toYaml $config }}
{{- end }}
