{{- if .Values.adopt.enabled }}
{{- $tls := (lookup "v1" "Secret" .Release.Namespace "berth-adopt").data }}
{{- if not $tls }}
{{- $host := printf "berth.%s.svc" .Release.Namespace }}
{{- $ca := genCA "berth-adopt" 3650 }}
{{- $cert := genSignedCert $host nil (list $host) 3650 $ca }}
{{- $tls = dict "ca.crt" ($ca.Cert | b64enc) "tls.crt" ($cert.Cert | b64enc) "tls.key" ($cert.Key | b64enc) }}
{{- end }}
{{- $selector := .Values.adopt.namespaceSelector | default dict }}
{{- $never := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list "kube-system" .Release.Namespace) }}
apiVersion: v1
kind: Secret
metadata: {name: berth-adopt, namespace: {{ .Release.Namespace }}}
type: kubernetes.io/tls
data: {{ toJson $tls }}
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
      caBundle: {{ get $tls "ca.crt" }}
      service: {name: berth, namespace: {{ .Release.Namespace }}, path: /adopt}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    namespaceSelector:
      matchLabels: {{ $selector.matchLabels | default dict | toJson }}
      matchExpressions: {{ append ($selector.matchExpressions | default list) $never | toJson }}
{{- end }}
