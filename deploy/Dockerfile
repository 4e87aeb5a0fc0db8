# From the checkout's root: docker build -f deploy/Dockerfile -t vak .
FROM python:3.11-slim AS build
WORKDIR /src
COPY requirements.txt .
RUN python -m venv /opt/vak && /opt/vak/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/vak/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /var/lib/vak vak && install -d -o vak -m 700 /var/lib/vak
COPY --from=build /opt/vak /opt/vak
ENV PATH=/opt/vak/bin:$PATH VAK_HOME=/var/lib/vak VAK_LOG_FORMAT=json
USER 10001
VOLUME /var/lib/vak
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
CMD ["vak", "serve", "--host", "0.0.0.0"]
