# shellcheck shell=bash
# An ordinary user and a private Docker daemon, for the tests that need a real sandbox engine.

export ASSAY_TEST_USER=assay-test
id "$ASSAY_TEST_USER" >/dev/null 2>&1 || useradd --create-home --user-group "$ASSAY_TEST_USER"

# Socket paths are short, so this cannot lie under a deep tools folder.
docker_run=/run/mcp-assay-docker
export DOCKER_HOST=unix://$docker_run/docker.sock

if ! docker info >/dev/null 2>&1; then
  mkdir -p "$docker_run" "$CI_TOOLS/docker"
  cat >"$docker_run/daemon.json" <<JSON
{
  "hosts": ["$DOCKER_HOST"],
  "group": "$ASSAY_TEST_USER",
  "data-root": "$CI_TOOLS/docker",
  "exec-root": "$docker_run/exec",
  "pidfile": "$docker_run/pid",
  "bridge": "none",
  "iptables": false,
  "ip-forward": false,
  "ip-masq": false
}
JSON
  setsid dockerd --config-file "$docker_run/daemon.json" >"$docker_run/log" 2>&1 </dev/null &
  if declare -F at_exit >/dev/null; then
    at_exit "kill \$(cat $docker_run/pid)"
  fi
  for _ in $(seq 120); do
    docker info >/dev/null 2>&1 && break
    sleep 0.5
  done
  docker info >/dev/null || { cat "$docker_run/log"; false; }
fi
