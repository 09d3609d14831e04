# Put these in a file named .env beside this one, each from `openssl rand -hex 32`:
#   POSTGRES_PASSWORD, DIFFPROOF_SECRET_KEY
# Any other setting there, such as a model's key or a forge's token, reaches diffproof too. Then:
#   docker compose up --detach --scale worker=2
#   docker compose logs server    # shows the link that creates the admin

x-diffproof: &diffproof
  build: .
  env_file: .env
  environment:
    DIFFPROOF_DATABASE_URL: postgresql://diffproof:${POSTGRES_PASSWORD:?set it in .env}@database/diffproof
    DIFFPROOF_SECRET_KEY: ${DIFFPROOF_SECRET_KEY:?set it in .env}
  depends_on:
    database:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 40s

services:
  server:
    <<: *diffproof
    command: [serve, --host, 0.0.0.0, --no-workers]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *diffproof
    command: [worker]

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: diffproof
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, diffproof]
      interval: 5s
    restart: unless-stopped

volumes:
  database:
