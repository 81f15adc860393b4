# The image for fleet runs. From the repository's root:
#   docker build -f deploy/Dockerfile -t mcp-assay .
FROM rust:1.95-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source/host --root /built

FROM node:22-bookworm-slim
# bubblewrap is the sandbox. The rest is what npm and PyPI servers expect to find.
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates git python3 python3-pip python3-venv \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /built/bin/mcp-assay /usr/local/bin/mcp-assay
USER 1000
ENTRYPOINT ["mcp-assay"]
