# kubectl apply -k manifests
resources:
  - crds/maintenancewindows.yaml
  - crds/placementpolicies.yaml
  - crds/reservations.yaml
  - install/namespace.yaml
  - install/berth.yaml
images:
  # Set newName to where you pushed Berth's image, and kube-scheduler's newTag to your cluster's version.
  - {name: berth, newName: berth, newTag: 0.1.0}
  - {name: registry.k8s.io/kube-scheduler, newTag: v1.34.3}
