// Copies words, through the memory port that `bus` chooses. `fault` plants a bug in that one.
module mover (
    input logic clk, rst, start, output logic done,
    input logic [2:0] bus, fault,
    input logic [31:0] source, target, input logic [7:0] words,

    output logic wb_cyc_o, wb_stb_o, wb_we_o, output logic [31:2] wb_adr_o, output logic [31:0] wb_dat_o,
    input logic [31:0] wb_dat_i, input logic wb_ack_i,

    output logic pipe_cyc, pipe_stb, pipe_we, output logic [29:0] pipe_adr, output logic [31:0] pipe_dat_w,
    input logic [31:0] pipe_dat_r, input logic pipe_ack, pipe_stall,

    output logic avm_read, avm_write, output logic [31:0] avm_address, avm_writedata,
    input logic [31:0] avm_readdata, input logic avm_waitrequest,

    output logic burst_read, burst_write, output logic [31:0] burst_address, burst_writedata,
    output logic [3:0] burst_burstcount,
    input logic [31:0] burst_readdata, input logic burst_waitrequest, burst_readdatavalid,

    output logic hci_req, hci_wen, hci_r_ready, output logic [31:0] hci_add, hci_data,
    input logic [31:0] hci_r_data, input logic hci_gnt, hci_r_valid
);
  localparam int Classic = 0, Pipelined = 1, Avalon = 2, Bursts = 3, Hci = 4;

  // It reads up to eight words, and then writes them.
  logic [31:0] buffer[8];
  logic [7:0] copied;
  logic [3:0] asked, answered;
  logic [1:0] tick;
  logic running, writing, taken, answer;
  logic [31:0] rdata;

  wire [3:0] count = words - copied > 8 ? 4'd8 : 4'(words - copied);
  wire asks = running && asked < count && !(fault == 1 && tick == 0);
  wire [31:0] address = (writing ? target : source) + 4 * (32'(copied) + 32'(asked));
  wire [31:0] wdata = buffer[asked[2:0]];

  assign {wb_stb_o, wb_we_o, wb_adr_o, wb_dat_o} = {bus == Classic && asks, writing, address[31:2], wdata};
  assign wb_cyc_o = wb_stb_o && fault != 2;
  assign {pipe_stb, pipe_we, pipe_adr, pipe_dat_w} = {bus == Pipelined && asks, writing, address[31:2], wdata};
  assign pipe_cyc = fault == 2 ? pipe_stb : bus == Pipelined && (running || fault == 5);
  assign {avm_address, avm_writedata} = {address + 32'(fault == 3), wdata};
  assign {avm_read, avm_write} = bus == Avalon && asks ? {!writing || fault == 2, writing} : 2'b00;
  assign {burst_address, burst_writedata} = {address, wdata};
  assign burst_burstcount = fault == 2 ? 4'd0 : count + 4'(fault == 3 && writing && count < 8);
  assign {burst_read, burst_write} = bus == Bursts && asks ? {!writing, writing} : 2'b00;
  assign {hci_req, hci_wen, hci_add, hci_data} = {bus == Hci && asks, !writing, address, wdata};
  assign hci_r_ready = tick[1];

  always_comb begin
    case (bus)
      Classic: {taken, answer, rdata} = {wb_ack_i, wb_ack_i, wb_dat_i};
      Pipelined: {taken, answer, rdata} = {!pipe_stall, pipe_ack, pipe_dat_r};
      Avalon: {taken, answer, rdata} = {!avm_waitrequest, asks && !avm_waitrequest, avm_readdata};
      Bursts: {taken, answer, rdata} = {!burst_waitrequest, writing ? asks && !burst_waitrequest : burst_readdatavalid, burst_readdata};
      default: {taken, answer, rdata} = {hci_gnt, hci_r_valid && (hci_r_ready || fault == 2), hci_r_data};
    endcase
  end

  always @(posedge clk) begin
    tick <= tick + 1;
    done <= 0;
    if (asks && taken) asked <= bus == Bursts && !writing ? count : asked + 1;
    if (answer) answered <= answered + 1;
    if (answer && !writing) buffer[answered[2:0]] <= rdata;
    if (running && (answered == count || (fault >= 4 && writing && asked == count && copied + 8'(count) == words))) begin
      {asked, answered, writing} <= {8'd0, !writing};
      if (writing) copied <= copied + 8'(count);
      if (writing && copied + 8'(count) == words) {running, done} <= 2'b01;
    end
    if (start) {running, writing, copied, asked, answered} <= {2'b10, 16'd0};
    if (rst) {running, done, tick} <= '0;
  end
endmodule
