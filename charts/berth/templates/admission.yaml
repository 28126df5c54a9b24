{{- if and (.Values.admissionPolicy).enabled (not .Values.trial) }}
{{- $binders := append .Values.admissionPolicy.schedulers (printf "system:serviceaccount:%s:berth" .Release.Namespace) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-pods}
spec:
  failurePolicy: Fail
  matchConstraints:
    # A pod's nodeName and schedulerName cannot be edited later.
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  matchConditions:
    # A static pod runs whether or not its kubelet may record it.
    - name: not-from-a-kubelet
      expression: "!('system:nodes' in request.userInfo.groups)"
  variables:
    # Anyone can write an owner reference, so it counts only from the controller.
    - name: isDaemon
      expression: >-
        request.userInfo.username in
        ['system:serviceaccount:kube-system:daemon-set-controller', 'system:kube-controller-manager'] &&
        object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet')
    # A pod must give a limit for each extended resource that it requests.
    - name: takesDevices
      expression: >-
        has(object.spec.resourceClaims) ||
        (object.spec.containers + object.spec.?initContainers.orValue([])).exists(container,
        container.?resources.?limits.orValue({}).exists(name, name.contains('/')))
    - name: isExempt
      expression: variables.isDaemon && !variables.takesDevices
  validations:
    - expression: variables.isExempt || !has(object.spec.nodeName)
      reason: Forbidden
      message: spec.nodeName goes round Berth, which places this namespace's pods; use a nodeSelector
    - expression: variables.isExempt || object.spec.schedulerName == 'berth'
      reason: Forbidden
      message: Berth places this namespace's pods; set spec.schedulerName to berth
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-bindings}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [bindings, pods/binding]}]
  validations:
    - expression: {{ printf "request.userInfo.username in %s" (toJson $binders) | quote }}
      reason: Forbidden
      message: a Binding goes round Berth, which places this namespace's pods; only admissionPolicy.schedulers may make one
{{- range list "berth-pods" "berth-bindings" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ . }}}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      {{- include "berth.namespaces" (list $.Values.admissionPolicy.namespaceSelector $) | nindent 6 }}
{{- end }}
{{- end }}
