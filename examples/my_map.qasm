OPENQASM 3.0;
include "stdgates.inc";

input array[float[64], 4] x;
qubit[2] q;

ry(x[0]) q[0];
ry(x[1]) q[1];
cx q[0], q[1];
rx(x[2]) q[0];
rx(x[3]) q[1];
