{{- if .Values.ingress.enabled }}
{{- $host := (required "The ingress needs publicUrl." .Values.publicUrl | urlParse).hostname }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "toolyard.selector" (list . "ingress") | nindent 4 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - { hosts: [{{ quote $host }}], secretName: {{ quote . }} }
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        # The same division as in deploy/haproxy-tls.cfg. Of two that match, Exact wins, then the longer.
        paths:
          {{- range list "/" "/chat" "/openapi.json" "/health" }}
          - { path: {{ . }}, pathType: Exact, backend: { service: { name: {{ $.Release.Name }}-backend, port: { name: http } } } }
          {{- end }}
          {{- range list "/assets" "/api" "/v1" "/docs" }}
          - { path: {{ . }}, pathType: Prefix, backend: { service: { name: {{ $.Release.Name }}-backend, port: { name: http } } } }
          {{- end }}
          - { path: /, pathType: Prefix, backend: { service: { name: {{ .Release.Name }}-gateway, port: { name: http } } } }
{{- end }}
