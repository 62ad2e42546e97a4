# Run `sh deploy/new-secrets` once, then `docker compose up --detach --build`.
# docs/operations.md has the rest.

x-confined: &confined
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # It rotates, so logs cannot fill the store's disk.

x-consift: &consift
  <<: *confined
  build:
    context: .
    dockerfile: deploy/Dockerfile

x-secrets:
  - &token ${CONSIFT_TOKEN:?Make the secrets with sh deploy/new-secrets}
  - &redis-password ${REDIS_PASSWORD:?Make the secrets with sh deploy/new-secrets}
  - &broker redis://:${REDIS_PASSWORD}@redis:6379/0

x-check: &check
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 60s

x-recently-alive: &recently-alive
  <<: *check
  test: [CMD-SHELL, 'find "$$CONSIFT_HEALTH_FILE" -mmin -1 | grep -q .']

services:
  redis:
    <<: *confined
    image: redis:7.4-alpine
    user: redis
    # The password goes in on standard input, as any user of the host can read a command line.
    entrypoint:
      - sh
      - -c
      - |
        case $$REDISCLI_AUTH in "" | *[!A-Za-z0-9_-]*)
          echo "REDIS_PASSWORD goes into a URL: use letters, digits, - and _ only." >&2; exit 2
        esac
        exec redis-server - --port 6379 --bind 0.0.0.0 --save "" "$$@" <<END
        requirepass $$REDISCLI_AUTH
        END
      - redis
    environment:
      REDISCLI_AUTH: *redis-password
    networks: [broker]
    healthcheck:
      <<: *check
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]

  api:
    <<: *consift
    command: [api]
    environment:
      CONSIFT_TOKEN: *token
      CONSIFT_ALLOWED_HOSTS: api,${CONSIFT_ALLOWED_HOSTS:-}
      CONSIFT_MAX_UPLOAD_MB:
      CONSIFT_MAX_REQUEST_MB:
      CONSIFT_MAX_FITS:
      CONSIFT_MAX_CELLS:
      CONSIFT_MAX_QUEUED_JOBS:
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]
    volumes: ["store:/var/lib/consift", "kernel:/var/cache/consift"]
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - |
          import http.client, sys
          api = http.client.HTTPConnection("127.0.0.1:8000")
          api.request("GET", "/readyz")
          answer = api.getresponse()
          sys.exit(0 if answer.status == 200 else answer.read().decode())

  coordinator:
    <<: *consift
    command: [coordinator]
    environment:
      CONSIFT_BROKER: *broker
      CONSIFT_MAX_RUNNING_JOBS:
      CONSIFT_MAX_JOB_MB:
      CONSIFT_TASK_SECONDS:
      CONSIFT_TASK_TIMEOUT:
    networks: [broker]
    volumes: ["store:/var/lib/consift", "kernel:/var/cache/consift"]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck: *recently-alive

  worker:
    <<: *consift
    command: [worker]
    environment:
      CONSIFT_BROKER: *broker
      # Left alone, each of the N workers would take all of the host's cores.
      CONSIFT_CONCURRENCY: ${CONSIFT_CONCURRENCY:-1}
    deploy:
      replicas: ${WORKERS:-2}
    networks: [broker]
    volumes: ["kernel:/var/cache/consift"]
    depends_on:
      redis: {condition: service_healthy}
    stop_grace_period: 30s
    healthcheck: *recently-alive

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    # It reads a token only from a file.
    entrypoint:
      - sh
      - -c
      - umask 077 && printf %s "$$CONSIFT_TOKEN" >/tmp/token && exec prometheus "$$@"
      - prometheus
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    environment:
      CONSIFT_TOKEN: *token
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.3.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Make the secrets with sh deploy/new-secrets}
      GF_SECURITY_SECRET_KEY: ${GRAFANA_SECRET_KEY:?Make the secrets with sh deploy/new-secrets}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/consift.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["${GRAFANA_ADDRESS:-127.0.0.1:3000}:3000"]
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/consift.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/consift.yml:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]

networks:
  broker:
    internal: true

volumes:
  store:
  kernel: # The compiled numba kernels: one container compiles them for all.
  prometheus:
  grafana:
