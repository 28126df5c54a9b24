# A master and two workers, as one gang. Put in your own image.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: finetune}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        metadata:
          annotations: {berth.dev/gang-size: "3"}
        spec:
          schedulerName: berth
          containers:
            - name: pytorch
              image: example.com/train
              resources: {limits: {nvidia.com/gpu: 8}}
    Worker:
      replicas: 2
      template:
        metadata:
          annotations: {berth.dev/gang-size: "3"}
        spec:
          schedulerName: berth
          containers:
            - name: pytorch
              image: example.com/train
              resources: {limits: {nvidia.com/gpu: 8}}
