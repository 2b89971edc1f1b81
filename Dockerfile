# Any image with Python 3.14, its venv module and glibc will do.
ARG BASE_IMAGE=python:3.14-slim-trixie

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1
WORKDIR /source
# pip stays in a venv of its own, so the one that ships holds only what runs.
RUN python3 -m venv /opt/pip && python3 -m venv --without-pip /opt/pavecast
COPY requirements/image.txt ./
RUN /opt/pip/bin/pip --python /opt/pavecast/bin/python install --no-deps --only-binary :all: -r image.txt
COPY . ./
RUN /opt/pip/bin/pip --python /opt/pavecast/bin/python install --no-deps . \
    && /opt/pip/bin/pip --python /opt/pavecast/bin/python check

FROM ${BASE_IMAGE}
COPY --from=build /opt/pavecast /opt/pavecast
# OpenBLAS would start a thread for each core of the host, whatever the container's share.
ENV PATH=/opt/pavecast/bin:/usr/local/bin:/usr/bin:/bin \
    PAVECAST_HOST=0.0.0.0 \
    ORT_DISABLE_TELEMETRY=1 \
    OPENBLAS_NUM_THREADS=1 \
    PYTHONDONTWRITEBYTECODE=1
WORKDIR /data
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["python3", "-c", "\
import http.client, os, sys; \
service = http.client.HTTPConnection('localhost', int(os.environ.get('PAVECAST_PORT', 8000))); \
service.request('GET', '/readyz'); \
sys.exit(service.getresponse().status != 200)"]
ENTRYPOINT ["pavecast"]
CMD ["serve"]
