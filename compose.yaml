# The studio for a team. Its settings (docs/settings.md) go in .env, beside this file.
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env
#   docker compose up --detach --scale long-worker=2
#   docker compose exec web vnet-studio account you@example.com --operator
#
# It listens on this machine's loopback. To serve others, put a TLS proxy in front and set VNET_STUDIO_PUBLIC_URL.

name: vnet-studio

x-studio: &studio
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  env_file:
    - {path: .env, required: false}
  environment:
    DATABASE_URL: postgres://studio@postgres/studio
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    REDIS_URL: redis://redis/0
    VNET_STUDIO_DATA: /data
    VNET_STUDIO_HEARTBEAT_FILE: /tmp/heartbeat
  # The secret key that the first start makes, and uploads on their way to a worker.
  volumes: [data:/data]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-heartbeat: &heartbeat
  test: [CMD-SHELL, 'find "$$VNET_STUDIO_HEARTBEAT_FILE" -mmin -1 | grep -q .']
  interval: 20s
  start_period: 30s

services:
  migrate:
    <<: *studio
    command: [vnet-studio, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *studio
    command: [vnet-studio, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  # Two queues, so that a trace never waits behind a check or an import.
  quick-worker:
    <<: *studio
    command: [celery, --app, worker, worker, --queues, quick]
    healthcheck: *heartbeat

  long-worker:
    <<: *studio
    command: [celery, --app, worker, worker, --queues, long]
    healthcheck: *heartbeat

  # It queues lost work again, starts reads of Azure, and deletes what has expired.
  scheduler:
    <<: *studio
    command: [vnet-studio, scheduler]
    healthcheck: *heartbeat

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: studio
      POSTGRES_PASSWORD: *password
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # By TCP: while it first sets itself up, it already answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, studio]
      interval: 3s
      retries: 20

  # It holds nothing that the database does not, so it saves nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s
      retries: 20

volumes:
  data:
  postgres:
