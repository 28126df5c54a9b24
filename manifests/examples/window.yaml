# Roll the pool one node at a time. Set the start before you apply it.
apiVersion: berth.dev/v1alpha1
kind: MaintenanceWindow
metadata: {name: kernel}
spec:
  nodeSelector: {matchLabels: {pool: a100}}
  start: "2099-01-17T02:00:00Z"
  duration: 4h
  drain: {maxUnavailable: 1}
