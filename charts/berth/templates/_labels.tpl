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

{{- define "berth.podSettings" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "berth.image" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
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

{{/* The cluster's version as a tag: no vendor's suffix, and patch 0 where only the minor is known, as under Argo CD. */}}
{{- define "berth.clusterTag" -}}
{{- $version := semver (regexFind "[0-9]+\\.[0-9]+(\\.[0-9]+)?" .Capabilities.KubeVersion.Version) -}}
v{{ $version.Major }}.{{ $version.Minor }}.{{ $version.Patch }}
{{- end }}

{{/* Takes a namespace selector and the root. Berth's own namespace and kube-system are never selected. */}}
{{- define "berth.namespaces" -}}
{{- $selector := first . | default dict }}
{{- $never := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list "kube-system" (last .).Release.Namespace) -}}
matchLabels: {{ $selector.matchLabels | default dict | toJson }}
matchExpressions: {{ append ($selector.matchExpressions | default list) $never | toJson }}
{{- end }}
