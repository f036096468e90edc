// Tracks the bursts in flight. Checks that each response belongs to one, and that none outlives its launch.
// Only watches.
// verilator coverage_off
module convdv_response_checker
  import convdv_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       finish_i,
    input  channels_t  valid_i,
    input  channels_t  ready_i,
    input  id_t        arid_i,
    input  logic [7:0] arlen_i,
    input  id_t        rid_i,
    input  logic       rlast_i,
    input  id_t        awid_i,
    input  logic       wlast_i,
    input  id_t        bid_i,
    output flight_t    flight_o
);
  typedef struct packed {
    id_t        id;
    logic [7:0] left;  // beats after the next one
  } read_t;

  logic [$bits(read_t)-1:0] reads[$];
  id_t writes[$];
  int with_data;  // how many of the oldest writes, or of writes to come, have all their data
  logic mid_burst;  // on W

  // A behavioural model: only the process below touches its state.
  // verilator lint_off BLKSEQ
  function automatic void follow_r();
    int i = 0;
    read_t read = reads[0];
    while (i < reads.size() && read.id != rid_i) begin
      i++;
      read = reads[i];
    end
    r_answers_a_read :
    assert (i < reads.size())
    else $error("R is valid with ID %0d, and no read with that ID is in flight", rid_i);
    if (i == reads.size()) return;
    rlast_ends_the_burst :
    assert (rlast_i == (read.left == 0))
    else $error("RLAST is %0d on a beat that %0d more must follow", rlast_i, read.left);
    if (ready_i.r && rlast_i) reads.delete(i);
    else if (ready_i.r) reads[i] = {rid_i, read.left - 8'd1};
  endfunction

  function automatic void follow_b();
    int i = 0;
    while (i < writes.size() && writes[i] != bid_i) i++;
    b_answers_a_write :
    assert (i < writes.size() && i < with_data)
    else $error("B is valid with ID %0d, and no write with that ID has given its address and all its data", bid_i);
    if (ready_i.b) begin
      writes.delete(i);
      with_data--;
    end
  endfunction

  always @(posedge clk_i) begin
    if (!rst_ni) begin
      reads.delete();
      writes.delete();
      with_data = 0;
      mid_burst = 1'b0;
      flight_o <= '0;
    end else if (valid_i != 0 || finish_i) begin
      flight_t flight;
      // Responses go first: one may not come in the same cycle as its request.
      if (valid_i.r) follow_r();
      if (valid_i.b) follow_b();
      if (valid_i.ar && ready_i.ar) reads.push_back({arid_i, arlen_i});
      if (valid_i.aw && ready_i.aw) writes.push_back(awid_i);
      if (valid_i.w && ready_i.w) begin
        with_data += int'(wlast_i);
        mid_burst = !wlast_i;
      end
      flight.reads = 16'(reads.size());
      flight.writes = 16'(writes.size());
      flight.without_data = writes.size() > with_data ? 16'(writes.size() - with_data) : '0;
      flight.early_data = with_data + int'(mid_burst) > writes.size();
      flight_o <= flight;

      idle_at_the_interrupt :
      assert (!finish_i || flight == 0)
      else
        $error(
            "the launch ended with bursts in flight: %0d read, %0d write",
            flight.reads,
            flight.writes + 16'(flight.early_data)
        );
    end
  end
  // verilator lint_on BLKSEQ
endmodule
