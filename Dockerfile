# `mgel-tf serve` in a container. Its commands are tested outside Docker; it has not been built.
#   docker build --tag mgel-tf .
#   docker run --env MGEL_API_KEYS --publish 127.0.0.1:8080:8080 mgel-tf [flags of `serve`]
FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE /source/
COPY mgel_tf /source/mgel_tf
COPY configs /source/configs
RUN pip install --no-cache-dir /source
RUN useradd --create-home --uid 10001 mgel && install -d --owner=mgel /data

USER 10001
WORKDIR /data
# The build fails here if the installation cannot score.
RUN mgel-tf predict "a first text"

EXPOSE 8080
# The port opens once the model is warm. http.client, unlike urllib, never asks a proxy.
HEALTHCHECK --start-period=120s --interval=30s --timeout=5s CMD ["python", "-c", "import http.client; c = http.client.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
# Without a shell, so that SIGTERM and SIGHUP reach the server.
ENTRYPOINT ["mgel-tf", "serve", "--host=0.0.0.0", "--port=8080"]
