# What the user `berth` may do, when Berth serves the cluster's own kube-scheduler. See docs/install.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-attached}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-extender}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: berth}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-attached, namespace: kube-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [kube-scheduler], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-attached, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-attached}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: berth}]
