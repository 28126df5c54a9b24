{{- if or (.Values.viewer).enabled .Values.trial }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-viewer, namespace: {{ .Release.Namespace }}}
---
# The viewer's own account. It reads every pod, so bind nobody else to this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-watcher}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, persistentvolumes, persistentvolumeclaims, resourcequotas]
    verbs: [list, watch]
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  - {apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch]}
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - {apiGroups: [berth.dev], resources: [reservations, cronreservations, maintenancewindows, placementpolicies, teams], verbs: [list, watch]}
  - {apiGroups: [berth.dev], resources: [usagerecords], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-watcher}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-watcher}
subjects: [{kind: ServiceAccount, name: berth-viewer, namespace: {{ .Release.Namespace }}}]
---
# For people. A port-forward to Berth's own pods could bind any pod, so this names the one pod that it reaches.
# It is no ClusterRole, which could be bound where someone else has a pod of that name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-viewer, namespace: {{ .Release.Namespace }}}
rules:
  - {apiGroups: [""], resources: [pods/portforward], resourceNames: [berth-viewer-0], verbs: [get, create]}
  # kubectl port-forward reads the pod first.
  - {apiGroups: [""], resources: [pods], resourceNames: [berth-viewer-0], verbs: [get]}
---
# A StatefulSet, since that gives the pod a name that a role can state. It has no Service, and listens only on loopback.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: berth-viewer
  namespace: {{ .Release.Namespace }}
  labels: {app.kubernetes.io/name: berth-viewer}
spec:
  replicas: 1
  serviceName: berth-viewer
  # So that an upgrade also replaces a pod that never became Ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: berth-viewer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-viewer}
    spec:
      serviceAccountName: berth-viewer
      terminationGracePeriodSeconds: 5
      {{- include "berth.podSettings" . | nindent 6 }}
      containers:
        - name: viewer
          {{- include "berth.image" . | nindent 10 }}
          command:
            - berth
            - viewer
            - --port=8765
            - --namespace={{ .Release.Namespace }}
            {{- if .Values.trial }}
            - --trial
            {{- range .Values.viewer.observedSchedulers }}
            - {{ printf "--scheduler-name=%s" . | quote }}
            {{- end }}
            {{- end }}
          # The kubelet's own HTTP probe cannot reach loopback.
          readinessProbe:
            exec:
              command: [python3, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8765'); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
            timeoutSeconds: 5
          resources: {{ toJson .Values.viewer.resources }}
          securityContext:
            {{- include "berth.restricted" . | nindent 12 }}
{{- end }}
