{{- if and .Values.adopt.enabled (not .Values.trial) }}
{{- $own := .Values.adopt.certificate | default dict }}
{{- $bundle := $own.caBundle | default "" | b64enc }}
{{- if ne (empty $own.secretName) (empty $bundle) }}
{{- fail "adopt.certificate.secretName and adopt.certificate.caBundle go together" }}
{{- end }}
{{- if not $own.secretName }}
{{- $tls := (lookup "v1" "Secret" .Release.Namespace "berth-adopt").data }}
{{- if not $tls }}
{{- $host := printf "berth.%s.svc" .Release.Namespace }}
{{- $ca := genCA "berth-adopt" 3650 }}
{{- $cert := genSignedCert $host nil (list $host) 3650 $ca }}
{{- $tls = dict "ca.crt" ($ca.Cert | b64enc) "tls.crt" ($cert.Cert | b64enc) "tls.key" ($cert.Key | b64enc) }}
{{- end }}
{{- $bundle = get $tls "ca.crt" }}
apiVersion: v1
kind: Secret
metadata: {name: berth-adopt, namespace: {{ .Release.Namespace }}}
type: kubernetes.io/tls
data: {{ toJson $tls }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: berth-adopt}
webhooks:
  - name: adopt.berth.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      caBundle: {{ $bundle }}
      service: {name: berth, namespace: {{ .Release.Namespace }}, path: /adopt{{ if .Values.adopt.gate }}-and-gate{{ end }}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    namespaceSelector:
      {{- include "berth.namespaces" (list .Values.adopt.namespaceSelector .) | nindent 6 }}
{{- end }}
