# shellcheck shell=bash disable=SC2154
# A Docker daemon of the tests' own, with their images. Needs common.sh, and root.

# Debian with Python, git and tmux, and Flask 2.2.3 at /testbed as SWE-bench lays it out.
build_test_image() {
  local tree=$cache/docker/tree pip=("$cache/python/bin/pip" --quiet --disable-pip-version-check)
  rm -rf "$tree"
  debootstrap --variant=minbase --include=python3,git,patch,tmux,procps bookworm "$tree" >/dev/null
  "${pip[@]}" install --target "$tree/opt/site" --python-version 3.11 --only-binary :all: \
    werkzeug==2.2.3 pytest==7.3.2 jinja2==3.1.2 itsdangerous==2.1.2 click==8.1.3
  "${pip[@]}" download --dest "$tree/tmp" --no-deps --no-binary flask flask==2.2.3
  mkdir -p "$tree/testbed" "$tree/opt/miniconda3/bin"
  tar -xzf "$tree"/tmp/[Ff]lask-2.2.3.tar.gz --strip-components=1 --no-same-owner -C "$tree/testbed"
  echo 'conda() { :; }' >"$tree/opt/miniconda3/bin/activate"
  printf '#!/bin/sh\nexec python3 -m pytest "$@"\n' >"$tree/usr/bin/pytest"
  chmod +x "$tree/usr/bin/pytest"
  ln -s python3 "$tree/usr/bin/python"
  chroot "$tree" sh -c 'cd /testbed && git init -q && git add . && git -c user.name=t -c user.email=t commit -qm base'
  tar -C "$tree" -c . | docker import --change 'ENV PYTHONPATH=/testbed/src:/opt/site' - "$TOKDYNO_TEST_IMAGE" >/dev/null
  rm -rf "$tree"
}

# The daemon has no bridge to the outside and leaves the firewall alone. It stops when the calling script ends.
start_docker() {
  need_packages docker.io debootstrap
  need_python_tools
  need_engine docker-compose docker-compose
  local sockets daemon
  sockets=$(mktemp -d)
  export DOCKER_HOST=unix://$sockets/docker.sock DOCKER_CONFIG=$cache/docker/config TOKDYNO_TEST_IMAGE=tokdyno-test:1
  mkdir -p "$DOCKER_CONFIG/cli-plugins"
  ln -sf "$(command -v docker-compose)" "$DOCKER_CONFIG/cli-plugins/"
  PATH=$PATH:/usr/sbin dockerd --host "$DOCKER_HOST" --data-root "$cache/docker/data" --exec-root "$sockets/x" \
    --pidfile "$sockets/pid" --bridge=none --iptables=false --ip-forward=false >"$cache/docker/log" 2>&1 &
  daemon=$!
  # shellcheck disable=SC2064
  trap "kill $daemon; wait $daemon; rm -rf $sockets" EXIT
  until docker version >/dev/null 2>&1; do
    kill -0 "$daemon"
    sleep 0.5
  done
  docker image inspect "$TOKDYNO_TEST_IMAGE" >/dev/null 2>&1 || build_test_image
}
