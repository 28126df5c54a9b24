# A static pod for each control-plane node, beside the cluster's own kube-scheduler. See docs/install.md.
apiVersion: v1
kind: Pod
metadata: {name: berth, namespace: kube-system}
spec:
  # It shares loopback, and the host name in the Lease, with kube-scheduler.
  hostNetwork: true
  priorityClassName: system-node-critical
  containers:
    - name: berth
      image: berth:0.1.0
      command:
        - berth
        - serve
        - --kubeconfig=/etc/berth/kubeconfig
        - --listen=127.0.0.1:8888
        - --follow-lease=kube-system/kube-scheduler
        - --scheduler-name=default-scheduler
      volumeMounts:
        - {name: kubeconfig, mountPath: /etc/berth/kubeconfig, readOnly: true}
        - {name: tmp, mountPath: /tmp}
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
  volumes:
    - {name: kubeconfig, hostPath: {path: /etc/kubernetes/berth.conf, type: File}}
    # The client library copies a kubeconfig's embedded certificates and key into files.
    - {name: tmp, emptyDir: {medium: Memory}}
