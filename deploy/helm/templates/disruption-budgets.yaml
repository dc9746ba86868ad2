{{- range $name, $_ := include "toolyard.services" . | fromYaml }}
{{- $selector := include "toolyard.selector" (list $ $name) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- $selector | nindent 4 }}
spec:
  maxUnavailable: 1
  # While a store is down no replica is ready, and that must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
