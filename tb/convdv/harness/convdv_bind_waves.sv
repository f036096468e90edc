// Gives a top module that has no harness the same control of its waves. Under Icarus it is a second top module.
`ifndef __ICARUS__
bind `CONVDV_TOP convdv_waves u_convdv_waves ();
`endif
