FROM python:3.11-slim AS build
# For any dependency that has no wheel for this processor.
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
ARG GPU=no
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip \
    sh deploy/install.sh /opt/tocsin .

FROM python:3.11-slim
RUN apt-get update && apt-get install -y --no-install-recommends curl && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/tocsin tocsin \
    && install -d -o tocsin -g tocsin -m 700 /var/lib/tocsin
COPY --from=build /opt/tocsin /opt/tocsin
ENV PATH=/opt/tocsin/bin:$PATH TOCSIN_HOME=/var/lib/tocsin HF_HOME=/var/lib/tocsin/huggingface
USER tocsin
WORKDIR /var/lib/tocsin
CMD ["tocsin", "--help"]
