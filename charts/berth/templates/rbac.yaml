{{- if not .Values.trial }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-extender}
rules:
  - {apiGroups: [""], resources: [pods, persistentvolumes, persistentvolumeclaims, namespaces], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods/binding, pods/eviction, events], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list, watch]}
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  # To deallocate a claim after a refused bind. From Kubernetes 1.36 that needs both.
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [patch]}
  - {apiGroups: [berth.dev], resources: [placementpolicies, maintenancewindows, teams], verbs: [list, watch]}
  - {apiGroups: [berth.dev], resources: [usagerecords], verbs: [get, list, create, update, delete]}
  - {apiGroups: [berth.dev], resources: [reservations], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [berth.dev], resources: [cronreservations], verbs: [get, list, watch]}
  - apiGroups: [berth.dev]
    resources: [placementpolicies/status, maintenancewindows/status, reservations/status, cronreservations/status, teams/status]
    verbs: [patch]
---
# Not the built-in system:kube-scheduler, which could take the stock scheduler's Lease.
# One role serves 1.30 to 1.37, so that it is still right after an upgrade of the cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-kube-scheduler}
rules:
  - {apiGroups: [""], resources: [namespaces, nodes, replicationcontrollers, services], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch, update]}
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [get, list, watch, patch, update]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch, update]}
  - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [get, list, watch]
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses, devicetaintrules, resourceslices], verbs: [get, list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch, create, patch, update, delete]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [get, list, watch, patch, update]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/binding], verbs: [patch, update]}
{{- range list "berth-extender" "berth-kube-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ . }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ . }}}
subjects: [{kind: ServiceAccount, name: berth, namespace: {{ $.Release.Namespace }}}]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth}
subjects: [{kind: ServiceAccount, name: berth, namespace: {{ .Release.Namespace }}}]
---
# A booking takes room from everyone else, so this role is not part of the built-in edit or admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-booker}
rules:
  - {apiGroups: [berth.dev], resources: [reservations, cronreservations], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - {apiGroups: [berth.dev], resources: [reservations, cronreservations, maintenancewindows, placementpolicies, teams], verbs: [get, list, watch]}
  - {apiGroups: [berth.dev], resources: [usagerecords], verbs: [get, list]}
---
# What berth explain, berth timeline, berth usage and berth reserve --gpus read, across the cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-reader}
rules:
  - {apiGroups: [""], resources: [nodes, pods, persistentvolumes, persistentvolumeclaims], verbs: [get, list]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list]}
  - {apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [list]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list]}
  - {apiGroups: [berth.dev], resources: [reservations, cronreservations, maintenancewindows, placementpolicies, teams], verbs: [list]}
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list]
  - {apiGroups: [berth.dev], resources: [usagerecords], verbs: [get, list]}
{{- end }}
