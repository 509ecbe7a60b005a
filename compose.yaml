services:
  app:
    build: .
    environment:
      FACESIM_GALLERY: postgresql://facesim@database/facesim
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
      FACESIM_TOKEN: ${FACESIM_TOKEN:?Set FACESIM_TOKEN}
      TZ: ${TZ:?Set TZ to your time zone, such as Europe/Paris}
      FACESIM_KIOSK_TOKEN: ${FACESIM_KIOSK_TOKEN:-}
      FACESIM_HOSTS: ${FACESIM_HOSTS:-}
      FACESIM_WEBHOOK_URL: ${FACESIM_WEBHOOK_URL:-}
      FACESIM_WEBHOOK_SECRET: ${FACESIM_WEBHOOK_SECRET:-}
      FACESIM_MQTT_URL: ${FACESIM_MQTT_URL:-}
      FACESIM_SEND_STRANGERS: ${FACESIM_SEND_STRANGERS:-}
    ports:
      - 127.0.0.1:8501:8501
    volumes:
      - models:/data
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

  database:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_USER: facesim
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    shm_size: 1gb
    volumes:
      - gallery:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, facesim]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  models:
  gallery:
