#!/bin/bash
# Runs five pairs of programs over iWARP, each with its server on h0 and its client on h1.
set -eu
PATH=$PATH:$(dirname "$0")/../../build/bin

on() {
  verbena exec --device iwarp --host "$1" -- "${@:2}"
}

# Takes what the client must say, the command that both run, and each one's own options.
pair() {
  local server said
  echo "== $2"
  # shellcheck disable=SC2086 # they are lists of words
  on h0 $2 $3 >/dev/null &
  server=$!
  for _ in {1..20}; do
    # shellcheck disable=SC2086
    said=$(on h1 $2 $4 2>&1) || true
    # Most servers do not say when they listen.
    grep -qE 'REJECTED|UNREACHABLE|refused|No route|Unexpected CM event' <<<"$said" || break
  done
  echo "$said"
  grep -qE "$1" <<<"$said"
  wait "$server"
}

pair 'ping data: rdma-ping-2' 'rping -V -C 3' '-s' '-c -v -a h0'
pair '^custom ' 'rstream -T v -T b -S 20000 -C 4 -I 2' '' '-s h0'
pair '^ 16384 +20 ' 'ib_write_bw -R -F -s 16384 -n 20' '' 'h0'
pair '^ 16384 +20 ' 'ib_read_bw -R -F -s 16384 -n 20' '' 'h0'
pair 'verified' 'verbena-rstream -v -S 20000 -C 4' '' '-s h0'
echo "all passed"
