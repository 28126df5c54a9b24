# Install only the viewer and the CRDs, whatever else is set: no scheduler, no webhook and no right to write.
trial: false

# Each replica is one pod, with kube-scheduler and Berth. One leads, and the others stand by.
replicas: 2

image:
  # Where you pushed the image that the project's Dockerfile builds.
  repository: berth
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# Names of Secrets for pulling both images.
imagePullSecrets: []

# For the Berth container. docs/performance.md says how to size it.
resources:
  requests: {cpu: 250m, memory: 512Mi}

scheduler:
  image:
    repository: registry.k8s.io/kube-scheduler
    # Defaults to the cluster's version, without a vendor's suffix.
    tag: ""
  # For the kube-scheduler container.
  resources:
    requests: {cpu: 250m, memory: 256Mi}

# Where Berth's own pods run. The cluster's own scheduler places them.
nodeSelector: {}
tolerations: []

viewer:
  # Run the page, and answer the commands of those who have the role berth-viewer. See docs/viewer.md.
  enabled: false
  # In a trial: the schedulers whose pods it shows as Berth would treat them.
  observedSchedulers: [default-scheduler]
  # It holds the same state as the Berth container, and a copy while it answers.
  resources:
    requests: {cpu: 100m, memory: 512Mi}

defaultPolicy:
  # Create the PlacementPolicy named default. Each upgrade replaces it, and it outlives the release.
  # So that no pod is placed or evicted in between, Berth obeys it for 30 s after it is deleted.
  enabled: false
  # Its spec, as in docs/placement.md.
  spec: {}

adopt:
  # Set schedulerName: berth on new pods that name no scheduler. Pods are still admitted while it is down.
  enabled: false
  # Keep those pods behind a scheduling gate until their turn, for queues of thousands. Berth may then patch pods.
  gate: false
  # The namespaces to adopt in. Berth's own and kube-system never are.
  namespaceSelector:
    matchExpressions:
      - {key: berth.dev/adopt, operator: In, values: ["true"]}
  # A certificate of your own for berth.NAMESPACE.svc. Without one the chart makes one, anew at each `helm template`.
  certificate:
    # A Secret with tls.crt and tls.key, in Berth's namespace.
    secretName: ""
    # The certificate of its issuer, as PEM.
    caBundle: ""

admissionPolicy:
  # Refuse pods that would go round Berth, by spec.nodeName, another scheduler or a Binding.
  enabled: false
  # The namespaces to guard. Berth's own and kube-system never are.
  namespaceSelector:
    matchExpressions:
      - {key: berth.dev/enforce, operator: In, values: ["true"]}
  # The users besides Berth that may bind pods there. The cluster's own scheduler must, for DaemonSets.
  schedulers: ["system:kube-scheduler"]

monitoring:
  # A ServiceMonitor. It needs the Prometheus Operator's CRDs, as do the alerts.
  serviceMonitor: false
  # A PrometheusRule with the alerts of docs/runbook.md.
  alerts: false
  # A ConfigMap with a dashboard, labelled for Grafana's sidecar.
  dashboard: false
  # Labels for those three, by which your Prometheus selects them.
  labels: {}
