FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p evenkeel

FROM debian:bookworm-slim
RUN useradd --system --uid 999 --user-group evenkeel && install -d -o evenkeel -g evenkeel -m 700 /data
COPY --from=build /src/target/release/evenkeel /usr/local/bin/
# Protected mode stays on: clients outside the container need a password to be set.
RUN echo 'bind * -::*' >/etc/evenkeel.conf
USER evenkeel
WORKDIR /data
VOLUME /data
EXPOSE 6379
ENTRYPOINT ["evenkeel", "/etc/evenkeel.conf"]
