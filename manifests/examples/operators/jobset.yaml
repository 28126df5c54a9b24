# Two Jobs of two pods, as one gang. Put in your own image.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: slices}
spec:
  replicatedJobs:
    - name: workers
      replicas: 2
      template:
        spec:
          completionMode: Indexed
          completions: 2
          parallelism: 2
          template:
            metadata:
              annotations: {berth.dev/gang-size: "4"}
            spec:
              schedulerName: berth
              restartPolicy: Never
              containers:
                - name: main
                  image: example.com/train
                  resources: {limits: {nvidia.com/gpu: 8}}
