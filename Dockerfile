FROM python:3.12-slim AS build
WORKDIR /source
RUN python -m venv /opt/lake
COPY pyproject.toml requirements.lock README.md ./
COPY lake_platform lake_platform
COPY sql sql
RUN /opt/lake/bin/pip install --no-cache-dir --constraint requirements.lock .
# The pattern lets a project without domains of its own be built too.
COPY domain[s] domains
RUN mkdir -p domains && touch domains/requirements.txt && /opt/lake/bin/pip install --no-cache-dir \
    --constraint requirements.lock --requirement domains/requirements.txt

FROM python:3.12-slim
COPY --from=build /opt/lake /opt/lake
RUN useradd --create-home lake && install --directory --owner lake /var/lib/lake
COPY --from=build --chown=lake /source/domains /home/lake/domains
USER lake
WORKDIR /home/lake
ENV PATH=/opt/lake/bin:$PATH LAKE_HOME=/var/lib/lake
EXPOSE 3000
# Dagster stops its daemon and runs in good order on an interrupt.
STOPSIGNAL SIGINT
CMD ["lake", "ui", "--host", "0.0.0.0"]
