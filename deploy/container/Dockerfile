# From the top of a checkout: docker build -f deploy/container/Dockerfile -t driftgate .
FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN tools/package

FROM debian:12-slim
COPY --from=build /src/build/driftgate_*.deb /tmp/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends systemd-standalone-sysusers /tmp/driftgate_*.deb \
 && rm -rf /tmp/driftgate_*.deb /var/lib/apt/lists/* \
 && install -d -o driftgate -g driftgate -m 750 /var/lib/driftgate /var/log/driftgate
USER driftgate
VOLUME /var/lib/driftgate /var/log/driftgate
HEALTHCHECK CMD ["driftgate", "status"]
ENTRYPOINT ["driftgated", "--config", "/etc/driftgate/driftgate.toml"]
