# From the root of the repository:
#   docker build --file examples/shop/deploy/Dockerfile --tag shop:0.1.0 .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package shop

FROM debian:bookworm-slim
# The system's root certificates verify PostgreSQL, and its time zones drive the schedules.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=10001 --group=10001 /data
COPY --from=build /source/target/release/shop /usr/local/bin/shop

# SQLite and the mail folder go here, unless the settings name servers.
VOLUME /data
WORKDIR /data
USER 10001:10001
ENV SHOP__LISTEN=0.0.0.0:8080 \
    SHOP__HOST__HEALTH_HTTP=0.0.0.0:9090 \
    SHOP__HOST__LOG__FORMAT=json
EXPOSE 8080 9090
# With no shell in between, SIGTERM reaches the shop itself.
ENTRYPOINT ["shop"]
CMD ["serve"]
