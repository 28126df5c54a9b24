{{- if not .Values.trial }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "berth.schedulerConfig" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "berth.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "berth.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "berth.schedulerConfig" . | sha256sum }}
        kubectl.kubernetes.io/default-container: berth
    spec:
      serviceAccountName: berth
      priorityClassName: berth
      # Longer than the 25 s that a bind may take.
      terminationGracePeriodSeconds: 40
      {{- include "berth.podSettings" . | nindent 6 }}
      # Only preferred, so that a rollout finishes on one node too.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "berth.selector" . | nindent 20 }}
      containers:
        - name: berth
          {{- include "berth.image" . | nindent 10 }}
          command:
            - berth
            - serve
            - --listen=127.0.0.1:8888
            - --status-listen=:8080
            - --follow-lease={{ .Release.Namespace }}/berth
            {{- if .Values.adopt.enabled }}
            - --adopt-listen=:8443
            - --adopt-cert=/etc/adopt/tls.crt
            - --adopt-key=/etc/adopt/tls.key
            {{- end }}
          ports:
            - {name: status, containerPort: 8080}
            {{- if .Values.adopt.enabled }}
            - {name: adopt, containerPort: 8443}
          volumeMounts:
            - {name: adopt, mountPath: /etc/adopt, readOnly: true}
            {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: status}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: status}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            {{- include "berth.restricted" . | nindent 12 }}
        - name: kube-scheduler
          {{- $tag := .Values.scheduler.image.tag | default (include "berth.clusterTag" .) }}
          {{- $minor := regexFind "^v?1\\.[0-9]+" $tag | default (include "berth.clusterTag" .) }}
          image: "{{ .Values.scheduler.image.repository }}:{{ $tag }}"
          command:
            - kube-scheduler
            - --config=/etc/berth/config.yaml
            - --secure-port=10259
            - --authentication-skip-lookup
          volumeMounts:
            - {name: config, mountPath: /etc/berth, readOnly: true}
          # /readyz passes once the caches have synced, on a standby too. kube-scheduler 1.30 does not have it.
          readinessProbe:
            httpGet: {path: {{ semverCompare ">=1.31" $minor | ternary "/readyz" "/healthz" }}, port: 10259, scheme: HTTPS}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: 10259, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.scheduler.resources }}
          securityContext:
            {{- include "berth.restricted" . | nindent 12 }}
      volumes:
        - {name: config, configMap: {name: berth}}
        {{- if .Values.adopt.enabled }}
        - {name: adopt, secret: {secretName: {{ (.Values.adopt.certificate).secretName | default "berth-adopt" | quote }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "berth.selector" . | nindent 4 }}
  ports:
    - {name: status, port: 8080, targetPort: status}
    {{- if .Values.adopt.enabled }}
    - {name: adopt, port: 443, targetPort: adopt}
    {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "berth.selector" . | nindent 6 }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: berth}
description: For Berth's own pods. Nothing that it schedules should preempt it, and it preempts nothing.
value: 1000000000
preemptionPolicy: Never
{{- end }}
