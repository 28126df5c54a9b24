# Written by `make manifests`.
---
# Source: berth/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
---
# Source: berth/templates/rbac.yaml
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
# Source: berth/templates/rbac.yaml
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
---
# Source: berth/templates/rbac.yaml
# A booking takes room from everyone else, so this role is not part of the built-in edit or admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-booker}
rules:
  - {apiGroups: [berth.dev], resources: [reservations, cronreservations], verbs: [get, list, watch, create, update, patch, delete]}
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - {apiGroups: [berth.dev], resources: [reservations, cronreservations, maintenancewindows, placementpolicies, teams], verbs: [get, list, watch]}
  - {apiGroups: [berth.dev], resources: [usagerecords], verbs: [get, list]}
---
# Source: berth/templates/rbac.yaml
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
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-extender}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-extender}
subjects: [{kind: ServiceAccount, name: berth, namespace: berth-system}]
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-kube-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-kube-scheduler}
subjects: [{kind: ServiceAccount, name: berth, namespace: berth-system}]
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth], verbs: [get, update]}
---
# Source: berth/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth}
subjects: [{kind: ServiceAccount, name: berth, namespace: berth-system}]
---
# Source: berth/templates/deployment.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: berth}
description: For Berth's own pods. Nothing that it schedules should preempt it, and it preempts nothing.
value: 1000000000
preemptionPolicy: Never
---
# Source: berth/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
---
# Source: berth/templates/deployment.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    clientConnection:
      burst: 1000
      qps: 500
    extenders:
    - bindVerb: bind
      filterVerb: filter
      httpTimeout: 30s
      ignorable: false
      nodeCacheCapable: true
      preemptVerb: preempt
      prioritizeVerb: prioritize
      urlPrefix: http://127.0.0.1:8888
      weight: 1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      leaseDuration: 12s
      renewDeadline: 8s
      resourceName: berth
      resourceNamespace: berth-system
      retryPeriod: 1s
    profiles:
    - percentageOfNodesToScore: 1
      pluginConfig:
      - args:
          defaultConstraints: []
          defaultingType: List
        name: PodTopologySpread
      plugins:
        score:
          disabled:
          - name: NodeResourcesFit
          - name: NodeResourcesBalancedAllocation
      schedulerName: berth
---
# Source: berth/templates/deployment.yaml
apiVersion: v1
kind: Service
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
spec:
  selector:
    app.kubernetes.io/name: berth
  ports:
    - {name: status, port: 8080, targetPort: status}
---
# Source: berth/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth
      annotations:
        checksum/config: 98111a2336d81eb15e9b711cdaf6c8d954688b07a7ef82f10f9d185621093b7c
        kubectl.kubernetes.io/default-container: berth
    spec:
      serviceAccountName: berth
      priorityClassName: berth
      # Longer than the 25 s that a bind may take.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {}
      tolerations: []
      # Only preferred, so that a rollout finishes on one node too.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: berth
      containers:
        - name: berth
          image: "berth:0.1.0"
          imagePullPolicy: IfNotPresent
          command:
            - berth
            - serve
            - --listen=127.0.0.1:8888
            - --status-listen=:8080
            - --follow-lease=berth-system/berth
          ports:
            - {name: status, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: status}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: status}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {"requests":{"cpu":"250m","memory":"512Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
        - name: kube-scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          command:
            - kube-scheduler
            - --config=/etc/berth/config.yaml
            - --secure-port=10259
            - --authentication-skip-lookup
          volumeMounts:
            - {name: config, mountPath: /etc/berth, readOnly: true}
          # /readyz passes once the caches have synced, on a standby too. kube-scheduler 1.30 does not have it.
          readinessProbe:
            httpGet: {path: /readyz, port: 10259, scheme: HTTPS}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: 10259, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {"requests":{"cpu":"250m","memory":"256Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - {name: config, configMap: {name: berth}}

