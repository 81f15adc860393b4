#!/bin/bash
# Starts a one-node Kubernetes cluster, then runs a command beside it. Everything happens in new
# network, mount and process namespaces, and ends with the command.
#
#   cluster.sh STATE_FOLDER COMMAND...
#
# Needs root; etcd, kubectl, the Kubernetes servers and the kubelet; containerd, runc and openssl;
# and the CNI plugins in $CNI_FOLDER.
set -euo pipefail

if [ $$ != 1 ]; then
  exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi
state=$1
shift
mkdir -p "$state"/{logs,cni}
cd "$state"

# Addresses that are reserved for documentation. No interface leads anywhere.
node=198.51.100.1
ip link set lo up
ip address add "$node/32" dev lo
ip link add spare type veth peer name spare-end
ip link set spare up
ip route add default dev spare
hostname node

mount --make-rshared /
for folder in /run /var/lib /var/log /opt; do mount -t tmpfs tmpfs "$folder"; done
# The kubelet would change these for the whole machine.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
  kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
  copy=/run/${setting//\//.}
  cat "/proc/sys/$setting" >"$copy"
  mount --bind "$copy" "/proc/sys/$setting"
done

openssl genrsa -out accounts.key 2048 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
export KUBECONFIG=$state/kubeconfig CONTAINERD_ADDRESS=/run/containerd/containerd.sock
cat >"$KUBECONFIG" <<EOF
apiVersion: v1
kind: Config
current-context: here
contexts: [{name: here, context: {cluster: here, user: admin}}]
clusters: [{name: here, cluster: {server: "https://127.0.0.1:6443", insecure-skip-tls-verify: true}}]
users: [{name: admin, user: {token: "$token"}}]
EOF
cat >cni/pods.conflist <<EOF
{"cniVersion": "0.4.0", "name": "pods",
 "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "192.0.2.0/24"}}]}
EOF
cat >containerd.toml <<EOF
version = 2
root = "$state/containerd"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "mcp-assay.test/pause:1"
  restrict_oom_score_adj = true
  cni = { bin_dir = "${CNI_FOLDER:-/usr/lib/cni}", conf_dir = "$state/cni" }
EOF
cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$CONTAINERD_ADDRESS
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
resolvConf: ""
EOF

start() { "$@" >"logs/$1.log" 2>&1 & }
await() {
  for _ in $(seq 180); do
    "$@" >/dev/null 2>&1 && return
    sleep 1
  done
  echo "error: \`$*\` never succeeded; see $state/logs" >&2
  exit 2
}

start containerd --config containerd.toml
start etcd --data-dir etcd --unsafe-no-fsync
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$node" \
  --cert-dir certificates --token-auth-file tokens.csv --allow-privileged \
  --service-cluster-ip-range 203.0.113.0/24 --service-account-issuer https://cluster.test \
  --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
await kubectl get --raw /readyz
start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
start kubelet --kubeconfig "$KUBECONFIG" --config kubelet.yaml --root-dir "$state/kubelet" --node-ip "$node"
await kubectl wait --for condition=Ready node/node --timeout 1s
await kubectl get serviceaccount default

cd - >/dev/null
"$@"
