# kubectl apply -k manifests
resources:
  - crds/cronreservations.yaml
  - crds/maintenancewindows.yaml
  - crds/placementpolicies.yaml
  - crds/reservations.yaml
  - crds/teams.yaml
  - crds/usagerecords.yaml
  - install/namespace.yaml
  - install/berth.yaml
images:
  # Set newName to where you pushed Berth's image, and kube-scheduler's newTag to your cluster's version.
  - {name: berth, newName: berth, newTag: 0.1.0}
  - {name: registry.k8s.io/kube-scheduler, newTag: v1.34.3}
# On Kubernetes 1.30, whose kube-scheduler has no /readyz, uncomment this.
# patches:
#   - target: {kind: Deployment, name: berth}
#     patch: '[{op: replace, path: /spec/template/spec/containers/1/readinessProbe/httpGet/path, value: /healthz}]'
