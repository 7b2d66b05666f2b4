# The gateway. Run it with compose.yaml, which has the settings that its sandboxes need: see docs/docker.md.
# BASE is any image of the Debian family with Node 24. Only what it lacks is installed.
ARG BASE=node:24-trixie-slim

FROM ${BASE} AS build
WORKDIR /source
COPY . .
# What `npm pack` would ship, with the dependencies that the lock file names.
RUN set -eu; \
    mkdir -p /opt/claw .setup; \
    npm run build; \
    npm pack --ignore-scripts --loglevel=error --pack-destination /tmp; \
    tar -xzf /tmp/claw-*.tgz -C /opt/claw --strip-components=1; \
    npm prune --omit=dev --ignore-scripts --no-audit --no-fund; \
    mv node_modules .setup /opt/claw/; \
    chmod -R u=rwX,go=rX /opt/claw

FROM ${BASE}
USER root
# A sandboxed command sees this image's /usr, read-only, so PACKAGES is how the agent gets more programs.
ARG PACKAGES=
RUN set -eu; \
    missing=$PACKAGES; \
    for pair in bwrap:bubblewrap ps:procps bash curl git jq python3; do \
      command -v ${pair%:*} >/dev/null || missing="$missing ${pair#*:}"; \
    done; \
    python3 -c 'import pip, ensurepip' 2>/dev/null || missing="$missing python3-pip python3-venv"; \
    [ -s /etc/ssl/certs/ca-certificates.crt ] || missing="$missing ca-certificates"; \
    [ -e /usr/share/zoneinfo/Europe/Paris ] || missing="$missing tzdata"; \
    [ -z "$missing" ] || { \
      apt-get update; \
      DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $missing; \
      rm -rf /var/lib/apt/lists/*; \
    }; \
    command -v uv >/dev/null || PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir --only-binary :all: uv

COPY --from=build /opt/claw /opt/claw
RUN set -eu; \
    ln -s /opt/claw/bin/claw.js /usr/local/bin/claw; \
    getent passwd 1000 >/dev/null || echo "claw:x:1000:1000::/data:/bin/bash" >>/etc/passwd; \
    install -d -o 1000 -g 1000 -m 700 /data

USER 1000:1000
ENV HOME=/data LANG=C.UTF-8 CLAW_SERVICE=docker
WORKDIR /data
VOLUME /data
EXPOSE 18789
HEALTHCHECK --interval=60s --timeout=20s --start-period=30s CMD ["claw", "health"]
ENTRYPOINT ["claw"]
CMD ["gateway", "run", "--bind", "lan"]
