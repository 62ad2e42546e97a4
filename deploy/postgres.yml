# Added to docker-compose.yml, this keeps the store in PostgreSQL, and adds a standby coordinator.

x-store: &store
  CONSIFT_STORE: postgresql://consift:${POSTGRES_PASSWORD}@postgres:5432/consift

services:
  postgres:
    image: postgres:17-alpine
    user: postgres
    restart: unless-stopped
    read_only: true
    tmpfs: ["/tmp:mode=1777", "/var/run/postgresql:mode=1777"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local
    environment:
      POSTGRES_USER: consift
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Make the secrets with sh deploy/new-secrets}
    networks: [store]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -p, "5432", -U, consift]
      interval: 10s
      timeout: 5s
      start_period: 60s

  api:
    environment: *store
    networks: [default, store]

  coordinator:
    environment: *store
    networks: [broker, store]
    deploy:
      replicas: 2

networks:
  store:
    internal: true

volumes:
  postgres:
