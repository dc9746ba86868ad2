# Serves the page, the chat API, /mcp and OAuth at one address, on port 443, with sign-in required.
# See docs/team.md.

x-public: &public
  environment:
    TOOLYARD_AUTH: required
    TOOLYARD_PUBLIC_URL: ${TOOLYARD_PUBLIC_URL:?set it to the public address, as https://toolyard.example.com}

services:
  edge:
    command: [haproxy, -f, /usr/local/etc/haproxy/haproxy.cfg, -f, /usr/local/etc/haproxy/tls.cfg]
    ports:
      - ${TOOLYARD_TLS_ADDRESS:-0.0.0.0}:443:8443
    volumes:
      - ./deploy/haproxy-tls.cfg:/usr/local/etc/haproxy/tls.cfg:ro
      # A path that is wrong must fail, and not become an empty folder.
      - type: bind
        source: ${TOOLYARD_TLS_CERTIFICATE:?set it to the file of the certificate and its chain}
        target: /tls/site.pem
        read_only: true
        bind: { create_host_path: false }
      - type: bind
        source: ${TOOLYARD_TLS_KEY:?set it to the file of the private key}
        target: /tls/site.pem.key
        read_only: true
        bind: { create_host_path: false }
  backend: *public
  gateway: *public
  mcp-knowledge: *public
  mcp-users: *public
  mcp-math: *public
  mcp-utility: *public
  secrets: *public
