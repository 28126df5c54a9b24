# Written by `make manifests`.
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
