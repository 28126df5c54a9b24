# For pods with the annotation berth.dev/policy: spread.
apiVersion: berth.dev/v1alpha1
kind: PlacementPolicy
metadata: {name: spread}
spec:
  balance: [{label: topology.kubernetes.io/zone, mode: Soft}]
  order: [Spread]
