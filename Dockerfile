FROM python:3.11-slim-trixie

# The client makes backups, of a Postgres of this major version or an older one. With the compiler,
# sweeps and fits of a lab's torch modules are about four times as fast.
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-client-17 fonts-liberation g++ \
    && rm -rf /var/lib/apt/lists/*

ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1
WORKDIR /source
COPY constraints.txt ./
COPY scripts/install-torch scripts/
RUN scripts/install-torch python
COPY pyproject.toml README.md LICENSE ./
COPY app app
COPY examples examples
COPY migrations migrations
COPY static static
COPY templates templates
RUN pip install --constraint constraints.txt .

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 yoked \
    && install -d -o yoked -m 700 /data /backups /secrets
USER yoked
# A volume, so that a backup made just before an upgrade is not discarded with the container.
WORKDIR /backups
ENV YOKED_DATA_DIR=/data NUMBA_CACHE_DIR=/data/kernels TORCHINDUCTOR_CACHE_DIR=/data/torch
EXPOSE 8000
CMD ["yoked", "serve", "--host", "0.0.0.0"]
