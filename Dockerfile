FROM python:3.12-slim-bookworm AS build
COPY pyproject.toml requirements-dev.lock README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/diffproof \
    && /opt/diffproof/bin/pip install --no-cache-dir \
        --constraint /source/requirements-dev.lock '/source[server,mcp]'

FROM python:3.12-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 diffproof \
    && install --directory --owner diffproof --mode 700 /var/lib/diffproof
COPY --from=build /opt/diffproof /opt/diffproof
ENV PATH=/opt/diffproof/bin:$PATH DIFFPROOF_HOME=/var/lib/diffproof
USER 10001
VOLUME /var/lib/diffproof
EXPOSE 8000
# git's children are left to process 1 when a review is cancelled, and tini collects them.
ENTRYPOINT ["tini", "--", "diffproof"]
CMD ["serve", "--host", "0.0.0.0"]
