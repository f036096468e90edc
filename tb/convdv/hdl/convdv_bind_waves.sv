// Gives a top module that has no harness the same control of its waves.
bind `CONVDV_TOP convdv_waves u_convdv_waves ();
