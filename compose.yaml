# The whole stack on one machine. Dagster and MongoDB have no login, so every port is on 127.0.0.1.
name: lake-platform

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: lake-compose
  AWS_SECRET_ACCESS_KEY: ${COMPOSE_PASSWORD:-only-for-this-machine}

x-s3-client: &s3-client
  <<: *s3-keys
  AWS_DEFAULT_REGION: us-east-1
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_EC2_METADATA_DISABLED: "true"

services:
  dagster:
    build: .
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      <<: *s3-client
      LAKE_URL: s3://lake/lake
      LAKE_INBOX: /inbox
      LAKE_OFFLINE: ${LAKE_OFFLINE:-0}
      LAKE_MONGO_URL: mongodb://mongodb
      # The services share a private network, and this Postgres has no certificate.
      LAKE_RDS_URL: postgresql://lake:${COMPOSE_PASSWORD:-only-for-this-machine}@postgres/rds?sslmode=disable
      LAKE_WAREHOUSE_URL: postgresql://lake:${COMPOSE_PASSWORD:-only-for-this-machine}@postgres/warehouse?sslmode=disable
      LAKE_DAGSTER_DB_URL: postgresql://lake:${COMPOSE_PASSWORD:-only-for-this-machine}@postgres/dagster?sslmode=disable
    volumes:
      - home:/var/lib/lake
      # Over the image's copy, so that an edit needs only Reload definitions.
      - ./domains:/home/lake/domains:ro
      - ${COMPOSE_INBOX:-./inbox}:/inbox:ro
    depends_on:
      bucket: { condition: service_completed_successfully }
      mongodb: { condition: service_started }
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    restart: unless-stopped
    ports: ["127.0.0.1:5432:5432"]
    environment:
      POSTGRES_USER: lake
      POSTGRES_PASSWORD: ${COMPOSE_PASSWORD:-only-for-this-machine}
    configs:
      - { source: databases, target: /docker-entrypoint-initdb.d/databases.sql }
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which stays closed until the databases are created.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lake]
      interval: 2s
      retries: 30

  mongodb:
    # MongoDB 8 does not start on Linux 6.19 to 7.0.13.
    image: mongo:${COMPOSE_MONGO_VERSION:-7.0}
    restart: unless-stopped
    ports: ["127.0.0.1:27017:27017"]
    volumes: ["mongodb:/data/db"]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -dir=/data -ip=s3 -ip.bind=0.0.0.0 -s3 -master.telemetry=false -volume.max=100 -master.volumeSizeLimitMB=1024
    ports: ["127.0.0.1:8333:8333"]
    environment: *s3-keys
    volumes: ["s3:/data"]

  bucket:
    build: .
    environment:
      <<: *s3-client
      # Retries wait for the server to start.
      AWS_MAX_ATTEMPTS: "12"
      AWS_RETRY_MODE: standard
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        if "lake" not in [bucket["Name"] for bucket in s3.list_buckets().get("Buckets", [])]:
            s3.create_bucket(Bucket="lake")
    depends_on: [s3]

configs:
  databases:
    content: |
      create database rds;
      create database warehouse;
      create database dagster;

volumes:
  home:
  mongodb:
  postgres:
  s3:
