# `docker compose up` serves http://localhost:8000. With YOKED_DOMAIN set in a `.env` file beside
# this one, it also serves that domain over HTTPS. See docs/deploying.md.
name: yoked

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-yoked: &yoked
  <<: *service
  build: .
  init: true
  environment:
    YOKED_DATABASE_URL: postgresql://yoked@db/yoked
    YOKED_DATABASE_PASSWORD_FILE: /secrets/postgres-password
    YOKED_DATA_DIR: /data
    YOKED_PUBLIC_URL: ${YOKED_DOMAIN:+https://${YOKED_DOMAIN}}
    YOKED_BACKUP_DIR: /backups
    YOKED_BACKUP_EVERY_HOURS: ${YOKED_BACKUP_EVERY_HOURS:-}
    YOKED_BACKUP_KEEP_DAYS: ${YOKED_BACKUP_KEEP_DAYS:-}
    YOKED_LOG_LEVEL: ${YOKED_LOG_LEVEL:-}
    YOKED_MODELS_DIR: /models
    YOKED_MODEL_SECONDS: ${YOKED_MODEL_SECONDS:-}
    YOKED_MODEL_MEMORY_MB: ${YOKED_MODEL_MEMORY_MB:-}
    YOKED_PROLIFIC_TOKEN: ${YOKED_PROLIFIC_TOKEN:-}
  volumes:
    - data:/data
    - backups:/backups
    - secrets:/secrets:ro
    - ./models:/models:ro
  depends_on:
    db:
      condition: service_healthy

services:
  secrets:
    build: .
    command: [yoked, make-secret, /secrets/postgres-password]
    volumes:
      - secrets:/secrets

  db:
    <<: *service
    image: postgres:17
    shm_size: 256mb
    environment:
      POSTGRES_USER: yoked
      POSTGRES_DB: yoked
      # The image reads it as root, before it becomes its own user.
      POSTGRES_PASSWORD_FILE: /secrets/postgres-password
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    depends_on:
      secrets:
        condition: service_completed_successfully
    healthcheck:
      # Over TCP, because the image's set-up runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=yoked]
      interval: 3s
      retries: 40

  web:
    <<: *yoked
    command: [yoked, serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz")
      interval: 15s
      start_period: 60s

  worker:
    <<: *yoked
    command: [yoked, worker]
    healthcheck:
      test: [CMD, yoked, doctor, --only, worker]
      interval: 60s
      start_period: 60s

  caddy:
    <<: *service
    image: caddy:2
    # 0 without a domain and 01 with one, so that no public port opens unasked. Compose
    # before 2.24 ignores the 0.
    scale: 0${YOKED_DOMAIN:+1}
    environment:
      YOKED_DOMAIN: ${YOKED_DOMAIN:-}
    ports:
      - 80:80
      - 443:443
      # HTTP/3, which Caddy offers to browsers.
      - 443:443/udp
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    depends_on:
      - web

volumes:
  postgres:
  data:
  backups:
  secrets:
  certificates:
