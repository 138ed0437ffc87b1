# PostgreSQL and two nodes, at 127.0.0.1:8081 and 127.0.0.1:8082. Set each of the four variables
# to a value of `openssl rand -hex 32`, keep them, and run: docker compose -f docs/deploy/compose.yaml up
name: stackyard

x-node: &node
  build: ../..
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    STACKYARD_DATABASE_URL: postgres://stackyard:${DATABASE_PASSWORD:?}@postgres/stackyard?sslmode=disable
    STACKYARD_BACKEND_URL: postgres://pulumi:${STATE_PASSWORD:?}@postgres/pulumi?sslmode=disable
    STACKYARD_SECRET_KEY: ${STACKYARD_SECRET_KEY:?}
    STACKYARD_ADMIN_TOKEN: ${STACKYARD_ADMIN_TOKEN:?}
    STACKYARD_SHUTDOWN_GRACE: 30m
  # The shutdown grace, and then time for the steps in flight.
  stop_grace_period: 1h

services:
  node-a:
    <<: *node
    ports: ["127.0.0.1:8081:8080"]
    volumes: ["node-a:/var/lib/stackyard"]

  node-b:
    <<: *node
    ports: ["127.0.0.1:8082:8080"]
    volumes: ["node-b:/var/lib/stackyard"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    command: ["postgres", "-c", "max_connections=200"]
    environment:
      POSTGRES_USER: stackyard
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
    configs:
      - source: state-role
        target: /docker-entrypoint-initdb.d/state-role.sql
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the server opens only once its first-time setup is over.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "stackyard"]
      interval: 2s
      retries: 30

configs:
  # Every run can read the backend's URL, so the state has a role and a database of its own.
  state-role:
    content: |
      CREATE ROLE pulumi LOGIN PASSWORD '${STATE_PASSWORD:?}';
      CREATE DATABASE pulumi OWNER pulumi;
      REVOKE CONNECT ON DATABASE stackyard FROM PUBLIC;

volumes:
  node-a:
  node-b:
  postgres:
