FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY requirements.txt requirements-build.txt ./
RUN pip install --no-cache-dir --require-hashes -r requirements-build.txt \
    && python -m venv /opt/studio \
    && /opt/studio/bin/pip install --no-cache-dir --require-hashes -r requirements.txt
COPY . .
RUN pip wheel --no-cache-dir --no-deps --no-build-isolation --wheel-dir /wheels . \
    && /opt/studio/bin/pip install --no-cache-dir --no-deps /wheels/*.whl

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /data studio && install -d -o studio -g studio -m 700 /data
COPY --from=build /opt/studio /opt/studio
ENV PATH=/opt/studio/bin:$PATH PYTHONUNBUFFERED=1 VNET_STUDIO_DATA=/data
USER 10001:10001
WORKDIR /tmp
VOLUME /data
EXPOSE 8000
CMD ["vnet-studio", "serve", "--host", "0.0.0.0", "--port", "8000"]
