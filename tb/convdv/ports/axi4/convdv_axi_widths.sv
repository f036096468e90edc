// Checks the widths of an AXI4 port, and records how far it reaches.
// verilator coverage_off
module convdv_axi_widths
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16,
    parameter int unsigned IdBits   = 2,
    parameter int unsigned AddrBits = 32,
    parameter              Memory   = ""
);
  if (!($onehot(BusBytes) && BusBytes <= 128 && IdBits >= 1 && IdBits <= $bits(id_t) &&
        AddrBits >= 12 && AddrBits <= 64)) begin : gen_check
    $error("BusBytes must be a power of two up to 128, IdBits from 1 to 16, and AddrBits from 12 to 64");
  end

  initial convdv_add_port(string'(Memory), ~64'b0 >> (64 - AddrBits));
endmodule
