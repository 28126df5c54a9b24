# What a cluster may hold from this version. Every later release must open all of it, so add files and never edit this.
apiVersion: berth.dev/v1alpha1
kind: PlacementPolicy
metadata: {name: default}
spec:
  constraints: ["pool regex a"]
status:
  lastValid:
    constraints: ["nodeInfo.kernelVersion version >= 5.15"]
    balance: [{label: rack, expectedValues: 3, mode: Soft}]
    order: [RevocableCPU, BinPack]
    revocableResource: example.com/spare
    limit: Log2
    choice: Advise
    maintenanceHorizon: 1d
    holds: {after: 30s, limit: 2, patience: 600, backfill: Oldest}
  conditions:
    - {type: Valid, status: "False", reason: Invalid, message: bad, observedGeneration: 2, lastTransitionTime: "2027-01-01T00:00:00Z"}
---
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata: {name: training, namespace: default}
spec:
  slots:
    - count: 2
      requests: {nvidia.com/gpu: 8, memory: 256Gi}
      nodeSelector: {matchLabels: {pool: a100}}
      tolerations: [{key: gpu, operator: Exists, effect: NoSchedule}]
    - {count: 1, wholeNode: true}
  topology: topology.kubernetes.io/zone
  owners: {matchExpressions: [{key: run, operator: In, values: [big]}]}
  start: "2027-01-15T21:00:00+01:00"
  duration: 12h
status:
  phase: Booked
  start: "2027-01-15T20:00:00Z"
  end: "2027-01-16T08:00:00Z"
  placements: [{slot: 0, node: gpu-3, count: 2}, {slot: 1, node: gpu-7, count: 1}]
  conditions:
    - {type: Booked, status: "True", reason: Booked, message: ok, observedGeneration: 1, lastTransitionTime: "2027-01-01T00:00:00Z"}
    - {type: AtRisk, status: "True", reason: CannotMove, message: lost, observedGeneration: 1, lastTransitionTime: "2027-01-01T00:00:00Z"}
---
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata: {name: berth-gang-g-01d41b76, namespace: default, labels: {berth.dev/kind: gang}}
spec:
  slots: [{count: 2, requests: {cpu: "1", pods: "1"}}]
status:
  phase: Active
  start: "2027-01-15T20:00:00Z"
  placements: [{slot: 0, node: gpu-3, count: 2, pods: [uid-1, uid-2]}]
  conditions: [{type: Booked, status: "True", reason: Planned, message: ok}]
---
apiVersion: berth.dev/v1alpha1
kind: MaintenanceWindow
metadata: {name: kernel}
spec:
  nodeSelector: {matchLabels: {pool: a100}}
  start: "2027-01-17T02:00:00Z"
  duration: 4h
  leadTime: 10m
  drain: {maxUnavailable: 25%, jobWait: 30m, paused: true}
status:
  phase: InProgress
  message: 1 of 2 nodes finished, paused
  observedGeneration: 1
  nodes:
    - {name: gpu-1, state: Finished}
    - {name: gpu-3, state: Draining, blockedBy: [ml/notebook], message: waits, since: "2027-01-17T02:10:00Z", bootID: abc}
---
apiVersion: v1
kind: Pod
metadata:
  name: member
  namespace: default
  labels: {berth.dev/gang: g, berth.dev/group: siblings}
  annotations:
    berth.dev/policy: default
    berth.dev/constraints: "distinct_hosts\npool = a100"
    berth.dev/constraints.main: cuda version ~> 12.1
    berth.dev/drivers: kata
    berth.dev/balance: rack expected=3 mode=soft
    berth.dev/duration: 1h30m
    berth.dev/interruptible: "true"
    berth.dev/gang-size: "2"
    berth.dev/same-node: x
    berth.dev/gang-topology: rack mode=soft
    berth.dev/wake: "1"
spec:
  containers: [{name: main, image: busybox}]
