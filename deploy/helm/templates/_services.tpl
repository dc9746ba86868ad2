{{/* The services that run, with what each needs and no value may change. */}}
{{- define "toolyard.services" -}}
backend:
  port: 8000
  isPublic: true
  embeds: true
  secrets: [TOOLYARD_SECRET, DATABASE_URL]
gateway:
  port: 8080
  grpcPort: 18080
  isPublic: true
  embeds: true
  secrets: [TOOLYARD_SECRET, TOOLYARD_GATEWAY_KEY, DATABASE_URL]
mcp-knowledge:
  port: 8001
  grpcPort: 18001
  embeds: true
  secrets: [TOOLYARD_SECRET, NEO4J_PASSWORD]
{{- if .Values.sampleTools }}
mcp-users:
  port: 8090
  grpcPort: 18090
  secrets: [TOOLYARD_SECRET, DATABASE_URL]
mcp-math:
  port: 9000
  grpcPort: 19000
  secrets: [TOOLYARD_SECRET]
mcp-utility:
  port: 9001
  grpcPort: 19001
  secrets: [TOOLYARD_SECRET]
{{- end }}
{{- end }}

{{/* These take (list $ SERVICE). */}}
{{- define "toolyard.selector" -}}
app.kubernetes.io/name: toolyard
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "toolyard.grpcAddress" -}}
{{- $release := (first .).Release }}
{{- $service := get (include "toolyard.services" (first .) | fromYaml) (last .) }}
{{- printf "%s-%s-grpc.%s.svc:%v" $release.Name (last .) $release.Namespace $service.grpcPort }}
{{- end }}
