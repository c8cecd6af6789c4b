// The switch's data path; docs/datapath.md is its theory of operation. When it is installed, its
// modules lie beside this file, each in a file of its own name.
switch_pkg.sv
switch_datapath.sv
-y .

// Each port's loops, unrolled, would triple the time of a build.
--unroll-count 4
