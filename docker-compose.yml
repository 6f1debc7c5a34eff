# The web service, a worker and PostgreSQL. The three secrets come from .env; docs/operations.md shows how to make it.
name: glasstree

x-glasstree: &glasstree
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 50s # longer than GLASSTREE_DRAIN_SECONDS
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres:
      condition: service_healthy

x-settings: &settings
  GLASSTREE_DATABASE_URL: postgresql://glasstree:${POSTGRES_PASSWORD:?put it in .env, as docs/operations.md shows}@postgres:5432/glasstree
  GLASSTREE_SIGNING_KEY: ${GLASSTREE_SIGNING_KEY:?put it in .env, as docs/operations.md shows}

services:
  web:
    <<: *glasstree
    command: [glasstree, serve, --host, 0.0.0.0, --port, "8000", --no-jobs]
    environment:
      <<: *settings
      GLASSTREE_ADMIN_KEY: ${GLASSTREE_ADMIN_KEY:?put it in .env, as docs/operations.md shows}
      GLASSTREE_TRUSTED_PROXIES: ${GLASSTREE_TRUSTED_PROXIES:-}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["web:/data"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *glasstree
    command: [glasstree, worker]
    cpu_shares: 128 # of 1024, as a job's low priority counts only inside its container
    environment: *settings
    volumes: ["worker:/data"]
    healthcheck:
      test: [CMD, glasstree, worker, --check]
      interval: 30s
      timeout: 20s
      start_period: 60s

  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: glasstree
      POSTGRES_DB: glasstree
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env, as docs/operations.md shows}
    # The last two close a file of the WAL every half hour and then delete it, with any erased values that it holds.
    command: [postgres, -c, max_connections=200, -c, log_error_verbosity=terse, -c, archive_timeout=30min, -c, wal_recycle=off]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, as the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, glasstree]
      interval: 5s
      start_period: 60s

volumes:
  postgres:
  web:
  worker:
