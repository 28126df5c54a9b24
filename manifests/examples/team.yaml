# Twice an ordinary team's part of a busy cluster, but never over 32 GPUs, of which 16 in the pool h100.
apiVersion: berth.dev/v1alpha1
kind: Team
metadata: {name: vision}
spec:
  namespaces: [vision]
  namespaceSelector: {matchLabels: {team: vision}}
  weight: 2
  limits:
    - resources: {nvidia.com/gpu: "32"}
    - resources: {nvidia.com/gpu: "16"}
      nodeSelector: {matchLabels: {pool: h100}}
  duration: {default: 12h, max: 3d}
  bookings:
    maxDuration: 7d
    maxAhead: 90d
    maxHours: {nvidia.com/gpu: "2000"}
