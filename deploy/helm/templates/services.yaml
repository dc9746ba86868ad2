{{- range $name, $service := include "toolyard.services" . | fromYaml }}
{{- $selector := include "toolyard.selector" (list $ $name) }}
{{- if $service.isPublic }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- $selector | nindent 4 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports:
    - { name: http, port: {{ $service.port }}, targetPort: http }
{{- end }}
{{- if $service.grpcPort }}
---
# Headless, since a caller keeps a connection to each replica and spreads the calls itself.
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ $name }}-grpc
  labels: {{- $selector | nindent 4 }}
spec:
  clusterIP: None
  # Callers see for themselves who is starting or draining, and one whose store is down can say so.
  publishNotReadyAddresses: true
  selector: {{- $selector | nindent 4 }}
  ports:
    - { name: grpc, port: {{ $service.grpcPort }}, targetPort: grpc }
{{- end }}
{{- end }}
