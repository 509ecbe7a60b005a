FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends libgl1 libglib2.0-0 \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /source
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY facesim facesim
RUN pip install --no-cache-dir ".[postgres]" \
    && useradd --create-home facesim \
    && install --directory --owner facesim /data

USER facesim
WORKDIR /data
VOLUME /data
ENV FACESIM_MODELS=/data/models FACESIM_GALLERY=/data/gallery
EXPOSE 8501
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/api/v1/health')"]
ENTRYPOINT ["facesim"]
CMD ["app", "--host", "0.0.0.0"]
