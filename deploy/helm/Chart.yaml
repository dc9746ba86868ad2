apiVersion: v2
name: toolyard
description: Toolyard's services, on a Neo4j and a PostgreSQL that you run. See docs/kubernetes.md.
version: 0.2.0
appVersion: 0.2.0
