#!/bin/sh
# verbena-rsh HOST COMMAND...: what ssh is to an MPI launcher, on a simulated fabric. The preload
# library is inherited, and puts the command on the host in SIM_HOST.
SIM_HOST=$1
export SIM_HOST
shift
exec /bin/sh -c "$*"
