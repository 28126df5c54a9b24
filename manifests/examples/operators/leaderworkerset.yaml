# Each group of a leader and two workers is a gang. With no leaderTemplate, the leader uses the workers'.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: serve}
spec:
  replicas: 1
  leaderWorkerTemplate:
    size: 3
    workerTemplate:
      metadata:
        annotations: {berth.dev/gang-size: all}
      spec:
        schedulerName: berth
        containers:
          - name: main
            image: example.com/serve
            resources: {limits: {nvidia.com/gpu: 8}}
