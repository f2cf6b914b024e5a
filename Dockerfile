FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md ./
COPY nextclose nextclose
RUN python -m venv /opt/nextclose \
    && /opt/nextclose/bin/pip install --no-cache-dir --constraint requirements.lock ".[distributed]"

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 nextclose && install -d -o nextclose /data
COPY --from=build /opt/nextclose /opt/nextclose
ENV PATH=/opt/nextclose/bin:$PATH NEXTCLOSE_HOME=/data
USER nextclose
WORKDIR /home/nextclose
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=90s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
CMD ["nextclose", "serve", "--host", "0.0.0.0"]
