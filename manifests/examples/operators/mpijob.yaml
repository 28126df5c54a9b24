# A launcher and two workers, as one gang. Put in your own images, and a gang name that no other run shares.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: allreduce}
spec:
  slotsPerWorker: 8
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        metadata:
          labels: {berth.dev/gang: allreduce}
          annotations: {berth.dev/gang-size: "3"}
        spec:
          schedulerName: berth
          containers:
            - name: launcher
              image: example.com/mpirun
              resources: {requests: {cpu: 1}}
    Worker:
      replicas: 2
      template:
        metadata:
          labels: {berth.dev/gang: allreduce}
          annotations: {berth.dev/gang-size: "3"}
        spec:
          schedulerName: berth
          containers:
            - name: worker
              image: example.com/mpi-worker
              resources: {limits: {nvidia.com/gpu: 8}}
