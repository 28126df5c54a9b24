# The tests make their own Node objects, as in the sandbox. With no kubelet behind those, nothing may mark them lost.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
name: berth-e2e
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    apiServer:
      extraArgs: {disable-admission-plugins: TaintNodesByCondition}
    controllerManager:
      extraArgs: {controllers: "*,bootstrapsigner,tokencleaner,-nodelifecycle,-ttl", pvclaimbinder-sync-period: 1s}
