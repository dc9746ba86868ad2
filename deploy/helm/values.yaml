# The image that deploy/Dockerfile builds, with its tag, in a registry that the cluster can reach.
image: ""
imagePullSecrets: []

# A Secret with the keys TOOLYARD_SECRET, TOOLYARD_GATEWAY_KEY, DATABASE_URL and NEO4J_PASSWORD.
secretName: toolyard

neo4j:
  uri: ""
  user: neo4j

# The one address of the page, the chat API, /mcp and OAuth, such as https://toolyard.example.com.
publicUrl: ""
ingress:
  enabled: false
  className: ""
  tlsSecretName: ""
  annotations: {}

# Settings for every service, as in docs/settings.md. They win over the chart's own.
settings: {}
# The text of the gateway's config file.
config: ""
# A claim that holds the folder of `toolyard model fetch`. Without one, each pod downloads the models.
modelClaim: ""
# Whether to run mcp-users, mcp-math and mcp-utility.
sampleTools: true

# A stopping pod is unready but serves on for the first, and finishes its requests within the second.
drainSeconds: 10
shutdownSeconds: 30

# Each service also takes `settings` and `envFrom`, for itself alone.
services:
  backend:
    replicas: 2
    resources: { requests: { cpu: 250m, memory: 256Mi }, limits: { memory: 1Gi } }
  gateway:
    replicas: 2
    resources: { requests: { cpu: 250m, memory: 512Mi }, limits: { memory: 2Gi } }
  mcp-knowledge:
    replicas: 2
    # Room for two parsers of TOOLYARD_PARSE_MEMORY each, and for OCR of an ordinary page.
    resources: { requests: { cpu: 500m, memory: 1Gi }, limits: { memory: 3Gi } }
  mcp-users:
    replicas: 2
    resources: { requests: { cpu: 50m, memory: 64Mi }, limits: { memory: 512Mi } }
  mcp-math:
    replicas: 2
    resources: { requests: { cpu: 50m, memory: 64Mi }, limits: { memory: 512Mi } }
  mcp-utility:
    replicas: 2
    resources: { requests: { cpu: 50m, memory: 64Mi }, limits: { memory: 512Mi } }
