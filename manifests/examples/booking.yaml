# Book 16 GPUs for the pods labelled run=big, as soon as they are free.
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata: {name: training}
spec:
  slots:
    - count: 2
      requests: {nvidia.com/gpu: "8"}
  owners: {matchLabels: {run: big}}
  duration: 12h
