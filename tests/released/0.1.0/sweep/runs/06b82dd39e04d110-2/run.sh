#!/bin/sh
out=/tmp/sample/sweep/runs/06b82dd39e04d110-2
cd /tmp/sample &&
/opt/verbena/bin/verbena run --out "$out" --set 'fabric.mtu=2048' --set run.seed=2 -- scenario.toml >"$out/summary.txt" 2>"$out/errors.txt"
status=$?
echo $status >"$out/status"
exit $status
