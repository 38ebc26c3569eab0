# docker compose -f compose.yaml -f compose.gpu.yaml -f compose.replicas.yaml up
# Three servers on the host, for more frames than one front can pass. Give clients all three ports.
services:
  unvisor:
    environment:
      UNVISOR_REPLICAS: "3"
    ports: ["${UNVISOR_PUBLISH:-127.0.0.1}:50052-50053:50052-50053"]
  prometheus:
    configs:
      - {source: replicas, target: /etc/targets/replicas.yml}

configs:
  replicas:
    content: |
      - targets: ["unvisor:9465", "unvisor:9466"]
