# A node whose GPUs come through dynamic resource allocation, for `berth sandbox`. On a cluster, the driver writes the
# class and the slice.
apiVersion: v1
kind: Node
metadata:
  name: dra-1
  labels: {kubernetes.io/hostname: dra-1}
status:
  capacity: {cpu: "64", memory: 512Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec:
  extendedResourceName: nvidia.com/gpu
  selectors:
    - cel: {expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: dra-1-gpus}
spec:
  driver: gpu.nvidia.com
  nodeName: dra-1
  pool: {name: dra-1, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, attributes: {type: {string: gpu}}}
    - {name: gpu-1, attributes: {type: {string: gpu}}}
    - {name: gpu-2, attributes: {type: {string: gpu}}}
    - {name: gpu-3, attributes: {type: {string: gpu}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: two-gpus}
spec:
  spec:
    devices:
      requests:
        - {name: gpus, exactly: {deviceClassName: gpu.nvidia.com, count: 2}}
---
apiVersion: v1
kind: Pod
metadata:
  name: claimant
  annotations: {berth.dev/duration: 2h}
spec:
  schedulerName: berth
  resourceClaims: [{name: gpus, resourceClaimTemplateName: two-gpus}]
  containers:
    - {name: main, image: pause, resources: {claims: [{name: gpus}]}}
