// Entry `i` of a FIFO, counted from the oldest, which is on the output if that is valid.
`define ENTRY(fifo, i) \
  (fifo.valid_o && (i) == 0 ? fifo.data_o : \
   fifo.u_entries.words_q[(32'(fifo.head_q) + 32'(i) - 32'(fifo.valid_o)) % fifo.Depth])

// Whether word `a` of its SRAM holds an entry.
`define IS_STORED(fifo, a) ((32'(a) - 32'(fifo.head_q)) % fifo.Depth < fifo.held_q - 32'(fifo.valid_o))

`define HOLDS(name, condition) name : assert property (@(posedge clk_i) disable iff (!rst_ni) condition);

// The helper invariants that make a FIFO's own assertions inductive.
`define FIFO_INVARIANTS(name, fifo) \
  `HOLDS(name``_counts, fifo.held_q <= fifo.Depth + 32'(fifo.valid_o) && (fifo.valid_o || fifo.held_q <= 1) && \
      fifo.held_q == (32'(fifo.tail_q) - 32'(fifo.head_q)) % (2 * fifo.Depth) + 32'(fifo.valid_o)) \
  `HOLDS(name``_keeps_the_followed, \
      !fifo.follows_q || (fifo.ahead_q < fifo.held_q && `ENTRY(fifo, fifo.ahead_q) == fifo.followed_q))
