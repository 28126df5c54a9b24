# What kind's configuration needs besides its nodes, when the node image is the one that images.py builds.
networking: {disableDefaultCNI: true, podSubnet: 10.244.0.0/16}
kubeadmConfigPatches:
  - |
    kind: InitConfiguration
    skipPhases: [preflight, addon/coredns]
    patches: {directory: /kind/patches}
  - |
    kind: ClusterConfiguration
    etcd: {local: {imageTag: 3.4.16-0}}
  - |
    kind: KubeletConfiguration
    cgroupDriver: cgroupfs
    cgroupRoot: /
    resolvConf: ""
