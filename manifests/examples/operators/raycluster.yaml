# The head and two workers, as one gang. Further workers start singly.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: tune}
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      metadata:
        annotations: {berth.dev/gang-size: "3"}
      spec:
        schedulerName: berth
        containers:
          - name: ray-head
            image: rayproject/ray
            resources: {requests: {cpu: 1}}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      minReplicas: 2
      maxReplicas: 8
      rayStartParams: {}
      template:
        metadata:
          annotations: {berth.dev/gang-size: "3"}
        spec:
          schedulerName: berth
          containers:
            - name: ray-worker
              image: rayproject/ray
              resources: {limits: {nvidia.com/gpu: 8}}
