#!/bin/sh
out=/tmp/sample/sweep/runs/acf506812309b76f-1
cd /tmp/sample &&
/opt/verbena/bin/verbena run --out "$out" --set 'fabric.mtu=512' --set run.seed=1 -- scenario.toml >"$out/summary.txt" 2>"$out/errors.txt"
status=$?
echo $status >"$out/status"
exit $status
