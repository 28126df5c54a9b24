# Any Debian-like image with Python 3.11 or later and its venv module will do.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY manifests/crds manifests/crds
COPY extender extender
RUN python3 -m venv /opt/berth \
    && /opt/berth/bin/pip install --no-cache-dir --constraint constraints.txt . \
    && /opt/berth/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
COPY --from=build /opt/berth /opt/berth
# It writes nothing, so the root file system may be read-only. Time zones come with the tzdata package.
ENV PATH=/opt/berth/bin:/usr/local/bin:/usr/bin:/bin PYTHONDONTWRITEBYTECODE=1
USER 65532:65532
ENTRYPOINT ["berth"]
CMD ["serve"]
