# What scripts/check-chart.sh upgrades to: every optional part of the chart.
publicUrl: https://toolyard.example.com
ingress:
  enabled: true
  className: example
  tlsSecretName: toolyard-tls
  annotations: { example.com/timeout: "3600" }
imagePullSecrets: [{ name: registry }]
modelClaim: models
sampleTools: false
settings:
  TOOLYARD_RATE_LIMIT: 1000000
config: |
  [[policies]]
  tools = "delete_*"
  action = "deny"
services:
  backend:
    envFrom: [{ secretRef: { name: language-model } }]
  gateway:
    replicas: 3
    settings: { TOOLYARD_NO_CLIENT_DOCUMENTS: true }
