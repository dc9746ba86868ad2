{{- with .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-config
  labels: {{- include "toolyard.selector" (list $ "gateway") | nindent 4 }}
data:
  toolyard.toml: {{ toJson . }}
{{- end }}
