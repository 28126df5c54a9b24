{{- if not .Values.trial }}
{{- with .Values.monitoring }}
{{- if .serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: berth, namespace: {{ $.Release.Namespace }}, labels: {{ toJson .labels }}}
spec:
  selector:
    matchLabels:
      {{- include "berth.selector" $ | nindent 6 }}
  endpoints: [{port: status}]
{{- end }}
{{- if .alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: berth, namespace: {{ $.Release.Namespace }}, labels: {{ toJson .labels }}}
spec:
  {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-dashboard
  namespace: {{ $.Release.Namespace }}
  labels: {{ merge (dict "grafana_dashboard" "1") .labels | toJson }}
data:
  berth.json: {{ $.Files.Get "files/dashboard.json" | quote }}
{{- end }}
{{- end }}
{{- end }}
