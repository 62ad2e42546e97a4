# Added to docker-compose.yml, this opens Redis to workers on other machines, over TLS only.

services:
  redis:
    command:
      - --tls-port
      - "6380"
      - --tls-cert-file
      - /run/secrets/redis.crt
      - --tls-key-file
      - /run/secrets/redis.key
      - --tls-auth-clients
      - "no"
    ports: ["${REDIS_ADDRESS:?Set it to the IP address and port that workers will use}:6380"]
    # A port cannot be published from an internal network.
    networks: [broker, remote]
    secrets: [redis.crt, redis.key]

networks:
  remote:

secrets:
  redis.crt:
    file: ./.tls/redis.crt
  redis.key:
    file: ./.tls/redis.key
