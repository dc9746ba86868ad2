{{- range $name, $service := include "toolyard.services" . | fromYaml }}
{{- $chosen := get $.Values.services $name }}
{{- $selector := include "toolyard.selector" (list $ $name) }}
{{- $hasConfig := and (eq $name "gateway") $.Values.config }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- $selector | nindent 4 }}
spec:
  replicas: {{ $chosen.replicas }}
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  # Callers look for a new replica every 2 s, and must have found it before an old one stops.
  minReadySeconds: 10
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds $.Values.shutdownSeconds 5 }}
      automountServiceAccountToken: false
      # A Service named `toolyard` would otherwise set TOOLYARD_PORT.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      containers:
        - name: {{ $name }}
          image: {{ required "Set image to the one that you have built and pushed." $.Values.image | quote }}
          args: [serve, {{ $name }}]
          env: {{- include "toolyard.env" (list $ $name) | trim | nindent 12 }}
          {{- with $chosen.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - { name: http, containerPort: {{ $service.port }} }
            {{- with $service.grpcPort }}
            - { name: grpc, containerPort: {{ . }} }
            {{- end }}
          # The kubelet would send the pod's address as the Host, which a service refuses.
          startupProbe:
            httpGet: { path: /health/live, port: http, httpHeaders: [{ name: Host, value: localhost }] }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /health/live, port: http, httpHeaders: [{ name: Host, value: localhost }] }
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /health, port: http, httpHeaders: [{ name: Host, value: localhost }] }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          resources: {{ toJson $chosen.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: secrets, mountPath: /secrets, readOnly: true }
            {{- if and $service.embeds $.Values.modelClaim }}
            - { name: models, mountPath: /models, readOnly: true }
            {{- else if $service.embeds }}
            - { name: models, mountPath: /var/cache/toolyard }
            {{- end }}
            {{- if $hasConfig }}
            - { name: config, mountPath: /config, readOnly: true }
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        - name: secrets
          secret:
            secretName: {{ quote $.Values.secretName }}
            # 0440. A service is given only its own secrets.
            defaultMode: 288
            items:
              {{- range $service.secrets }}
              - { key: {{ . }}, path: {{ . }} }
              {{- end }}
        {{- if and $service.embeds $.Values.modelClaim }}
        - name: models
          persistentVolumeClaim: { claimName: {{ quote $.Values.modelClaim }}, readOnly: true }
        {{- else if $service.embeds }}
        - { name: models, emptyDir: {} }
        {{- end }}
        {{- if $hasConfig }}
        - name: config
          configMap: { name: {{ $.Release.Name }}-config }
        {{- end }}
{{- end }}
