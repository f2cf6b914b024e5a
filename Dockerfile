FROM python:3.11-slim AS source
WORKDIR /src
COPY pyproject.toml requirements.lock requirements-slim.lock README.md ./
COPY nextclose nextclose
RUN python -m venv /opt/nextclose

FROM source AS build-slim
RUN /opt/nextclose/bin/pip install --no-cache-dir --no-deps --requirement requirements-slim.lock .

FROM source AS build
RUN /opt/nextclose/bin/pip install --no-cache-dir --constraint requirements.lock ".[distributed]"

FROM python:3.11-slim AS base
RUN useradd --create-home --uid 10001 nextclose && install -d -o nextclose /data
# The compiled loops are kept on the volume, so that a new container need not compile them again.
ENV PATH=/opt/nextclose/bin:$PATH NEXTCLOSE_HOME=/data NUMBA_CACHE_DIR=/data/compiled
USER nextclose
WORKDIR /home/nextclose
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=90s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
CMD ["nextclose", "serve", "--host", "0.0.0.0"]

# For serving only: it has no TensorFlow.
FROM base AS slim
COPY --from=build-slim /opt/nextclose /opt/nextclose
ENV NEXTCLOSE_RUNTIME=lite

FROM base AS full
COPY --from=build /opt/nextclose /opt/nextclose
