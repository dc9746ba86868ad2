{{/* A service's environment: the chart's settings, under those of the values. Takes (list $ SERVICE). */}}
{{- define "toolyard.env" -}}
{{- $values := (first .).Values }}
{{- $settings := include "toolyard.ownSettings" . | fromYaml }}
{{- range list $values.settings (get $values.services (last .)).settings }}
{{- range $name, $value := . }}
{{- $_ := set $settings $name $value }}
{{- end }}
{{- end }}
{{- range $name, $value := $settings }}
{{- /* toString would write a million as 1e+06, and Kubernetes expands $(NAME) and $$. */}}
- name: {{ $name | quote }}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | replace "$" "$$" | quote }}
{{- end }}
{{- end }}

{{- define "toolyard.ownSettings" -}}
{{- $root := first . }}
{{- $name := last . }}
{{- $values := $root.Values }}
{{- $services := include "toolyard.services" $root | fromYaml }}
{{- $service := get $services $name }}
{{- $host := printf "%s-%s" $root.Release.Name $name }}
{{- $qualified := printf "%s.%s" $host $root.Release.Namespace -}}
TOOLYARD_HOST: 0.0.0.0
TOOLYARD_AUTH: required
TOOLYARD_DATA_DIR: /tmp
TOOLYARD_DRAIN_DELAY: {{ int $values.drainSeconds }}s
TOOLYARD_SHUTDOWN_TIMEOUT: {{ int $values.shutdownSeconds }}s
{{- range $service.secrets }}
{{ . }}_FILE: /secrets/{{ . }}
{{- end }}
{{- if $service.isPublic }}
TOOLYARD_ALLOWED_HOSTS: {{ $host }},{{ $qualified }},{{ $qualified }}.svc,{{ $qualified }}.svc.cluster.local
{{- with $values.publicUrl }}
TOOLYARD_PUBLIC_URL: {{ quote . }}
{{- end }}
{{- end }}
{{- if and $service.embeds $values.modelClaim }}
TOOLYARD_MODEL_DIR: /models
{{- end }}

{{- if eq $name "backend" }}
TOOLYARD_GATEWAY_ADDRESS: {{ include "toolyard.grpcAddress" (list $root "gateway") }}
{{- else if eq $name "gateway" }}
{{- $tools := list }}
{{- range omit $services "backend" "gateway" | keys | sortAlpha }}
{{- $tools = append $tools (printf "%s=%s" . (include "toolyard.grpcAddress" (list $root .))) }}
{{- end }}
TOOLYARD_SERVICES: {{ join "," $tools }}
{{- if $values.config }}
TOOLYARD_CONFIG: /config/toolyard.toml
{{- end }}
{{- else if eq $name "mcp-knowledge" }}
NEO4J_URI: {{ required "Set neo4j.uri, as in bolt://neo4j.example.com:7687." $values.neo4j.uri | quote }}
NEO4J_USER: {{ quote $values.neo4j.user }}
{{- end }}
{{- end }}
