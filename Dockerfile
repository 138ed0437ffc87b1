# The build needs about 8 GB of memory. See docs/operations.md.
FROM golang:1.26-bookworm AS build
WORKDIR /src
ENV GOMODCACHE=/cache/modules GOCACHE=/cache/build

# The CLI and the plugin change less often than the code, so they get layers of their own.
COPY Makefile go.mod go.sum ./
COPY .ci/tools/pulumi .ci/tools/pulumi
RUN --mount=type=cache,target=/cache make bin/pulumi

# Versions of the gcp plugin that stacks' states still name, such as "v9.30.0 v9.33.0".
ARG OLDER_PLUGINS=""
RUN make plugins PLUGIN_DIR=/out/plugins && \
    make plugins PLUGIN_DIR=/out/plugins PLUGIN_VERSIONS="$OLDER_PLUGINS"

COPY . .
ARG VERSION=dev
RUN --mount=type=cache,target=/cache make install PREFIX=/out VERSION="$VERSION"

FROM debian:bookworm-slim
RUN apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates tini tzdata && \
    rm -rf /var/lib/apt/lists/* && \
    useradd --no-log-init --uid 10001 --user-group --create-home stackyard && \
    install -d -o stackyard -g stackyard -m 700 /var/lib/stackyard
COPY --from=build /out/bin /usr/local/bin
COPY --from=build --chown=10001:10001 /out/plugins /opt/stackyard/plugins

ENV STACKYARD_LISTEN=:8080 \
    STACKYARD_DATA_DIR=/var/lib/stackyard \
    STACKYARD_PLUGIN_DIR=/opt/stackyard/plugins
USER 10001:10001
VOLUME /var/lib/stackyard
EXPOSE 8080

# tini reaps the CLIs and providers that outlive their parents. It passes a signal to the service alone, which is what Pulumi needs.
ENTRYPOINT ["tini", "--", "stackyard"]
CMD ["serve"]
