# Two workers that start together, in one zone. Their label lets them use a booking for run=big.
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    metadata:
      labels: {run: big}
      annotations:
        berth.dev/gang-size: all
        berth.dev/gang-topology: topology.kubernetes.io/zone
        berth.dev/duration: 1h
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - {name: main, image: busybox, command: [sleep, "600"], resources: {limits: {nvidia.com/gpu: 8}}}
