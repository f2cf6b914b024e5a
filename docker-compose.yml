# Settings come from the shell or a .env file beside this one. docs/operations.md explains them.
name: nextclose

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-nextclose: &nextclose
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-stateful: &stateful
  <<: *nextclose
  volumes:
    - data:/data
    # Your own prices, which NEXTCLOSE_SOURCE=/prices serves.
    - ${PRICES_FOLDER:-./prices}:/prices:ro
    # A folder, so that a file which an editor replaces is still seen.
    - ${HOLDINGS_FOLDER:-./holdings}:/holdings:ro
  environment:
    TZ: ${TZ:-Asia/Seoul}
    # A proxy on this host arrives from one of Docker's networks. Trusted, it says who each client is.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1,172.16.0.0/12,192.168.0.0/16}
    NEXTCLOSE_API_KEYS: ${NEXTCLOSE_API_KEYS:-}
    NEXTCLOSE_CLOSURES: ${NEXTCLOSE_CLOSURES:-}
    NEXTCLOSE_CORS_ORIGINS: ${NEXTCLOSE_CORS_ORIGINS:-}
    NEXTCLOSE_DATABASE_URL: ${NEXTCLOSE_DATABASE_URL:-}
    NEXTCLOSE_DOWNLOADS_PER_MINUTE: ${NEXTCLOSE_DOWNLOADS_PER_MINUTE:-}
    NEXTCLOSE_HOLDINGS: ${NEXTCLOSE_HOLDINGS:-}
    NEXTCLOSE_HOSTS: ${NEXTCLOSE_HOSTS:-}
    NEXTCLOSE_LANG: ${NEXTCLOSE_LANG:-}
    NEXTCLOSE_NOTIFY: ${NEXTCLOSE_NOTIFY:-}
    NEXTCLOSE_RUNTIME: ${NEXTCLOSE_RUNTIME:-}
    NEXTCLOSE_SOURCE: ${NEXTCLOSE_SOURCE:-}
    NEXTCLOSE_TRAIN_CRON: ${NEXTCLOSE_TRAIN_CRON:-}
    NEXTCLOSE_WAIT_SECONDS: ${NEXTCLOSE_WAIT_SECONDS:-}
    NEXTCLOSE_WATCHLIST: ${NEXTCLOSE_WATCHLIST:-}
  depends_on:
    postgres: { condition: service_healthy, required: false }

services:
  api:
    <<: *stateful
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 30s

  trainer:
    <<: *stateful
    command: [nextclose, schedule]
    healthcheck:
      test: [CMD, nextclose, schedule, --check]
      interval: 5m
      timeout: 1m
      start_period: 30m
      start_interval: 2m

  postgres:
    <<: *service
    profiles: [postgres]
    image: postgres:17
    environment:
      POSTGRES_USER: nextclose
      # With none, the image refuses to start.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: the server that first sets up the database answers on the socket alone, and then stops.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, nextclose]
      interval: 10s

  # Dask runs whatever it is sent, so its port stays on the compose network.
  dask-scheduler:
    <<: *nextclose
    profiles: [dask]
    command: [dask, scheduler, --no-dashboard]
    healthcheck: { disable: true }

  dask-worker:
    <<: *nextclose
    profiles: [dask]
    # Left alone, Dask gives a one-thread worker the memory divided by the cores, and kills it for needing more.
    command: [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "1", --memory-limit, "${DASK_WORKER_MEMORY:-6GB}"]
    deploy: { replicas: 2 }
    healthcheck: { disable: true }
    depends_on: [dask-scheduler]

volumes:
  data:
  postgres:
