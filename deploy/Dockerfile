# One image for every role. From the top of the checkout:
#   docker build --file deploy/Dockerfile --tag consift .

# The full image has a compiler, for any dependency that has no wheel on this architecture.
FROM python:3.11-bookworm AS build
COPY . /src
RUN python -m venv /opt/consift
RUN /opt/consift/bin/pip install --no-cache-dir --constraint /src/constraints.txt /src

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin consift
# A new volume takes its owner from the folder that it is mounted on.
RUN install -d -m 700 -o 10001 -g 10001 /var/lib/consift /var/cache/consift
COPY --from=build /opt/consift /opt/consift
# The numba kernels are compiled for the CPU that runs them, so at the first start and not here.
ENV PATH=/opt/consift/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/consift \
    CONSIFT_DATA_DIR=/var/lib/consift \
    CONSIFT_HEALTH_FILE=/tmp/alive \
    CONSIFT_HOST=0.0.0.0 \
    CONSIFT_PORT=8000
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["consift"]
CMD ["serve"]
