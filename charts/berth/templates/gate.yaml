{{- $gates := and .Values.adopt.gate (not .Values.trial) }}
{{- if $gates }}
{{- if not .Values.adopt.enabled }}
{{- fail "adopt.gate needs adopt.enabled, since that webhook sets the gate" }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-gate}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-gate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-gate}
subjects: [{kind: ServiceAccount, name: berth, namespace: {{ .Release.Namespace }}}]
{{- end }}

{{- /* It runs once the webhook has stopped gating. Berth's own account is gone by then, or may patch no pod. */}}
{{- if or $gates (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "berth-gate") }}
{{- $when := $gates | ternary "post-delete" "post-upgrade" }}
{{- $first := dict "helm.sh/hook" $when "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-ungate, namespace: {{ .Release.Namespace }}, annotations: {{ toJson $first }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-ungate, annotations: {{ toJson $first }}}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-ungate, annotations: {{ toJson $first }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-ungate}
subjects: [{kind: ServiceAccount, name: berth-ungate, namespace: {{ .Release.Namespace }}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: berth-ungate
  namespace: {{ .Release.Namespace }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $first | toJson }}
spec:
  template:
    spec:
      serviceAccountName: berth-ungate
      restartPolicy: Never
      {{- include "berth.podSettings" . | nindent 6 }}
      containers:
        - name: berth
          {{- include "berth.image" . | nindent 10 }}
          command: [berth, ungate]
          securityContext:
            {{- include "berth.restricted" . | nindent 12 }}
{{- end }}
