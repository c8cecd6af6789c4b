#!/usr/bin/env bash
# Tries `verbena sweep --sshlogin` on an sshd of its own, in a network namespace that has only
# loopback. It needs root and Debian's openssh-server.
set -euo pipefail
if [[ ${1:-} != inside ]]; then
  exec unshare --net "$0" inside
fi
root=$(realpath "$(dirname "$0")/../..")
folder=$(mktemp -d)
cd "$folder"
ip link set lo up
ssh-keygen -q -t ed25519 -N '' -f key
mkdir -p /run/sshd
/usr/sbin/sshd -f /dev/null -h "$folder/key" -E "$folder/log" -oPidFile="$folder/pid" \
  -oListenAddress=127.0.0.1 -oAuthorizedKeysFile="$folder/key.pub" -oStrictModes=no
trap 'kill "$(cat pid)"; rm -r "$folder"' EXIT

sweep=("$root/build/bin/verbena" sweep "$root/examples/incast.toml" --seeds 3)
ssh="ssh -F none -q -i $folder/key -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null"
"${sweep[@]}" --out here
"${sweep[@]}" --out there --sshlogin "2/$ssh 127.0.0.1"
(($(grep -c 'Accepted publickey' log) >= 3))
cmp here/sweep.csv there/sweep.csv
echo "All is well."
