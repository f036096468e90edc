// Runs one job at a time: it fetches the descriptor, and then does four multiply-adds for each word of w that it reads.
module lane (
    input  logic        clk,
    input  logic        rst_n,
    input  logic        start,
    input  logic [31:0] descriptor,
    output logic        idle,
    output logic        done,
    // Reads, on OBI.
    output logic        req,
    input  logic        gnt,
    output logic [31:0] addr,
    input  logic        rvalid,
    output logic        rready,
    input  logic [31:0] rdata,
    // A result is held until it is in memory.
    output logic        result_valid,
    input  logic        result_written,
    output logic [31:0] result_addr,
    output logic [31:0] result
);
  localparam logic [2:0] DescriptorWords = 6;

  typedef enum logic [1:0] {Idle, Fetch, Multiply} state_e;
  state_e state;

  logic [2:0] asked, fetched;  // words of the descriptor
  logic [31:0] descriptor_addr, x_addr, w_base, w_addr;
  logic [15:0] m, n;
  logic [6:0] words;
  logic [31:0] x_row[64];
  logic signed [31:0] sum, next_sum;

  // Requests run ahead of their responses, so each side keeps its own place.
  logic begins, asking, asks_x, taking, takes_x, takes_last, takes;
  logic [5:0] word;
  assign begins = state == Fetch && fetched == DescriptorWords;
  assign takes = state == Multiply && rvalid && rready;

  walker u_requests (
      .clk, .rst_n, .start(begins), .step(asking && gnt), .rows(m), .columns(n), .words,
      .active(asking), .in_x(asks_x), .word(), .last_word()
  );
  walker u_responses (
      .clk, .rst_n, .start(begins), .step(takes), .rows(m), .columns(n), .words,
      .active(taking), .in_x(takes_x), .word, .last_word(takes_last)
  );

  assign idle = state == Idle;
  assign done = state == Multiply && !taking && !result_valid;
  assign req = asking || (state == Fetch && asked != DescriptorWords);
  assign addr = !asking ? descriptor_addr : asks_x ? x_addr : w_addr;
  assign rready = !(taking && takes_last && result_valid);

  always_comb begin
    next_sum = word == 0 ? '0 : sum;
    for (int i = 0; i < 4; i++) next_sum += 32'($signed(x_row[word][8*i+:8])) * 32'($signed(rdata[8*i+:8]));
  end

  always_ff @(posedge clk) begin
    if (!rst_n) state <= Idle;
    else if (start) state <= Fetch;
    else if (begins) state <= Multiply;
    else if (done) state <= Idle;
  end

  always_ff @(posedge clk) begin
    if (start) begin
      descriptor_addr <= descriptor;
      {asked, fetched} <= '0;
    end
    if (state == Fetch && req && gnt) begin
      descriptor_addr <= descriptor_addr + 4;
      asked <= asked + 1;
    end
    if (state == Fetch && rvalid) begin
      fetched <= fetched + 1;
      case (fetched)
        0: x_addr <= rdata;
        1: w_base <= rdata;
        2: result_addr <= rdata;
        3: m <= rdata[15:0];
        4: n <= rdata[15:0];
        default: words <= rdata[8:2];
      endcase
    end
    if (asking && gnt) begin
      if (asks_x) x_addr <= x_addr + 4;
      w_addr <= asks_x ? w_base : w_addr + 4;
    end
    if (result_written) result_addr <= result_addr + 4;
  end

  always_ff @(posedge clk) begin
    if (takes && takes_x) x_row[word] <= rdata;
    if (takes && !takes_x) sum <= next_sum;
    if (!rst_n || result_written) result_valid <= 1'b0;
    else if (takes && !takes_x && takes_last) begin
      result_valid <= 1'b1;
      result <= next_sum;
    end
  end
endmodule
