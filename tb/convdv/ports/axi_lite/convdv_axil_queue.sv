// Makes several writes or reads of whole words while Python sleeps, with the timing of cocotbext-axi's manager.
// Python fills it and flips `asked`, and sleeps until `answered` equals it. queue.py is that side.
// verilator coverage_off
module convdv_axil_queue #(
    parameter int unsigned AddrBits = 12
) (
    input  logic                clk_i,
    input  logic                rst_ni,
    output logic                writing_o,  // it has the write channels, and takes every response there
    output logic                reading_o,
    output logic                address_valid_o,
    input  logic                address_ready_i,
    output logic [AddrBits-1:0] address_o,
    output logic                data_valid_o,
    input  logic                data_ready_i,
    output logic [        31:0] data_o,
    input  logic                response_i,
    input  logic [         1:0] resp_i,
    input  logic [        31:0] rdata_i
);
  localparam int unsigned Depth = 32;
  localparam int unsigned MostAhead = 4;  // transfers on one channel that have no response yet, if they overlap

  logic asked  /*verilator public_flat_rw*/ = 1'b0;
  logic [7:0] order  /*verilator public_flat_rw*/;  // whether to write, whether to overlap, and how many words
  logic [Depth*AddrBits-1:0] addresses  /*verilator public_flat_rw*/;
  logic [Depth*32-1:0] words  /*verilator public_flat_rw*/;
  logic answered  /*verilator public_flat_rd*/;
  logic was_reset  /*verilator public_flat_rd*/;
  logic [5:0] responses  /*verilator public_flat_rd*/;
  bit [Depth*34-1:0] answers  /*verilator public_flat_rd*/;  // each response's code, and its data

  logic [5:0] addresses_sent, words_sent;

  initial {writing_o, reading_o, address_valid_o, data_valid_o, address_o, data_o} = '0;
  initial {answered, responses, addresses_sent, words_sent} = '0;

  always @(posedge clk_i) begin
    if (asked != answered) begin
      logic is_write, overlaps;
      logic [5:0] count, limit;
      {is_write, overlaps, count} = order;
      limit = responses + (overlaps ? 6'(MostAhead) : 6'd1);
      if (limit > count) limit = count;
      {writing_o, reading_o} <= {is_write, !is_write};
      if (!address_valid_o || address_ready_i) begin
        address_valid_o <= addresses_sent < limit;
        if (addresses_sent < limit) begin
          address_o <= addresses[AddrBits*addresses_sent+:AddrBits];
          addresses_sent <= addresses_sent + 6'd1;
        end
      end
      if (is_write && (!data_valid_o || data_ready_i)) begin
        data_valid_o <= words_sent < limit;
        if (words_sent < limit) {data_o, words_sent} <= {words[32*words_sent+:32], words_sent + 6'd1};
      end
      if (response_i) begin
        answers[34*responses+:34] <= {resp_i, rdata_i};
        responses <= responses + 6'd1;
      end
      if (!rst_ni || (response_i && responses + 6'd1 == count)) begin
        {writing_o, reading_o, address_valid_o, data_valid_o, addresses_sent, words_sent, responses} <= '0;
        was_reset <= !rst_ni;
        answered  <= asked;  // last, since Python may wake at once
      end
    end
  end
endmodule
