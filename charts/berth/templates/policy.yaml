{{- if and .Values.defaultPolicy.enabled (not .Values.trial) }}
apiVersion: berth.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: default
  # A hook, since its CRD does not exist until the release is installed.
  annotations: {helm.sh/hook: "post-install,post-upgrade"}
spec: {{ toJson .Values.defaultPolicy.spec }}
{{- end }}
