# One image for all six services: `toolyard serve SERVICE`. Build it from the repository's root.
# With BINARIES=prebuilt it compiles nothing, and takes deploy/prebuilt/toolyard.
ARG BINARIES=source
# Not the slim one, which has no C++ compiler.
ARG RUST_IMAGE=rust:1.95.0-bookworm
ARG BASE_IMAGE=debian:bookworm-20261104-slim

# The workspace with no code in it. It stays the same until a manifest changes.
FROM ${RUST_IMAGE} AS skeleton
WORKDIR /src
COPY . .
RUN find . -type f ! -name 'Cargo.*' ! -name lib.rs ! -name main.rs ! -name build.rs -delete \
    && find . -type d -empty -delete \
    && find . -name lib.rs -exec truncate --size 0 {} + \
    && find . \( -name main.rs -o -name build.rs \) -exec sh -c 'echo "fn main() {}" >"$1"' - {} \;

FROM ${RUST_IMAGE} AS source
WORKDIR /src
COPY --from=skeleton /src .
RUN cargo build --release --locked --package toolyard
COPY proto proto
COPY services services
# Cargo goes by the times of files, and the real ones may be older than the empty ones.
RUN find proto services -name '*.rs' -exec touch {} + \
    && cargo build --release --locked --package toolyard \
    && cp target/release/toolyard /toolyard

FROM scratch AS prebuilt
COPY deploy/prebuilt/toolyard /toolyard

FROM ${BINARIES} AS binaries

FROM ${BASE_IMAGE}
RUN test -s /etc/ssl/certs/ca-certificates.crt -a -d /usr/share/zoneinfo && ldconfig -p | grep -qF libstdc++.so.6 \
    || (apt-get update && apt-get install -y --no-install-recommends ca-certificates tzdata libstdc++6 \
    && rm -rf /var/lib/apt/lists/*)
ARG OCR_PACKAGES="tesseract-ocr poppler-utils poppler-data"
RUN test -z "$OCR_PACKAGES" \
    || (apt-get update && apt-get install -y --no-install-recommends $OCR_PACKAGES \
    && rm -rf /var/lib/apt/lists/*)
# A new volume takes its owner from the folder that it is first mounted on.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/toolyard toolyard \
    && install --directory --owner toolyard --group toolyard /var/lib/toolyard /var/cache/toolyard \
    /secrets/shared /secrets/gateway /secrets/postgres /secrets/neo4j
COPY --chmod=755 deploy/secrets.sh /usr/local/bin/toolyard-secrets
COPY --from=binaries --chmod=755 /toolyard /usr/local/bin/toolyard
# A program that lacks a library here fails the build, and not each container.
RUN toolyard --version
ENV XDG_CACHE_HOME=/var/cache XDG_DATA_HOME=/var/lib
USER 10001:10001
ENTRYPOINT ["toolyard"]
