// Types and random numbers that the harness's modules share.
//
// The harness keeps to what Icarus reads too: no `inside`, no named patterns, no `automatic` variables in a process,
// queues of vectors only, and names in parameters without a type. Icarus 13 crashes in a function that has variables
// with initial values and then only one statement.
// verilator coverage_off
package convdv_pkg;
  typedef logic [15:0] id_t;  // wide enough for any device; the harness pads and trims at its ports
  typedef logic [63:0] count_t;
  typedef logic [63:0] address_t;

  // One bit for each AXI4 channel. ports/memory/hangs.py relies on the order.
  typedef struct packed {logic ar, r, aw, w, b;} channels_t;

  typedef struct packed {
    id_t         id;
    address_t    addr;
    logic [7:0]  len;
    logic [2:0]  size;
    logic [1:0]  burst;
  } request_t;

  typedef struct packed {
    id_t        id;
    logic [1:0] resp;
  } response_t;

  // Everything that a memory drives, apart from read data.
  typedef struct packed {
    logic      arready, rvalid, awready, wready, bvalid, rlast;
    response_t r, b;
  } reply_t;

  // Bursts that have begun and are not yet answered in full.
  typedef struct packed {
    logic [15:0] reads, writes;
    logic [15:0] without_data;  // those of the writes whose last beat has not come
    logic        early_data;    // write data has come ahead of its address
  } flight_t;

  typedef struct packed {
    logic first;    // this cycle starts the job's first launch
    logic running;  // from the cycle of a start to the cycle before the interrupt rises
    logic finish;   // the interrupt has just risen, and ends a launch
  } phase_t;

  typedef struct packed {
    logic [15:0] chance;   // that a run of stalls follows a free cycle, in 32,768ths
    logic [15:0] longest, shortest;  // cycles in a run
  } stall_t;

  // Python's BusTiming. ports/memory/settings.py packs it in this order, 16 bits a field.
  typedef struct packed {
    stall_t      ar, r, aw, w, b;
    logic [15:0] min_latency, max_latency, in_flight;
    logic [15:0] reorder, ready_waits, junk;
    logic [15:0] aw_waits_for_w, w_waits_for_aw, reorder_b, late_writes, single_port;
    logic [15:0] bandwidth;    // bytes a cycle; 0 is no limit
    logic [15:0] obi_latency;  // 0 leaves it to the port
  } timing_t;

  // The checks that the adapter waives, by name. ports/memory/settings.py relies on the order.
  typedef struct packed {
    logic exclusive_accesses, obi_byte_enables, obi_addresses, obi_responses, idle_reads, idle_grants;
  } waivers_t;

  typedef enum logic [15:0] {ManyPorts, ReadsFirst, WritesFirst} single_port_e;
  typedef enum logic [1:0] {BurstFixed, BurstIncr, BurstWrap} burst_e;

  // Gives `resp` to read beat or write burst number `index` of the job. OKAY injects nothing.
  typedef struct packed {
    logic [1:0]  resp;
    logic [31:0] index;
  } injection_t;

  // A write to a byte that the job may not write, or a read that touches none of its tensors.
  typedef struct packed {
    logic        is_read;
    int unsigned memory;
    address_t    address;
    count_t      cycle;
  } stray_t;

  // The bytes themselves are in convdv_regions.cpp. A DPI function has one signature, so words go in chunks.
  localparam int unsigned ChunkBytes = 32;
  typedef bit [8*ChunkBytes-1:0] chunk_t;

`ifndef __ICARUS__
  import "DPI-C" function int unsigned convdv_memory_number(string name);
  // Records how far a port reaches into the memory of that name.
  import "DPI-C" function void convdv_add_port(string name, longint unsigned last_address);
  import "DPI-C" function void convdv_read(
    int unsigned memory, longint unsigned address, int unsigned count, output chunk_t data
  );
  // Records the cycle of each strobed byte that is allowed. Returns the first lane that is not, or -1.
  import "DPI-C" function int convdv_write(
    int unsigned memory, longint unsigned address, int unsigned count, chunk_t data, int unsigned strobes,
    longint unsigned cycle, bit store
  );
  // Whether the job may read a beat or a word of these bytes.
  import "DPI-C" function bit convdv_may_read(int unsigned memory, longint unsigned address, int unsigned count);
  // The bytes of a late write are held under its burst's number, and reach the memory when that lands, or never.
  import "DPI-C" function void convdv_hold(
    longint unsigned burst, int unsigned memory, longint unsigned address, int unsigned count, chunk_t data,
    int unsigned strobes
  );
  import "DPI-C" function void convdv_land(longint unsigned burst, bit store);
  // Records a read of bytes for which a write is held.
  import "DPI-C" function void convdv_note_read(int unsigned memory, longint unsigned address, int unsigned count);
`else
  // Icarus has no DPI, and reaches the same functions through convdv_regions_vpi.cpp. Its functions have no outputs, so
  // convdv_words calls $convdv_read itself.
  function automatic int unsigned convdv_memory_number(string name);
    return $convdv_memory_number(name);
  endfunction

  function automatic void convdv_add_port(string name, address_t last_address);
    $convdv_add_port(name, last_address);
  endfunction

  function automatic int convdv_write(int unsigned memory, address_t address, int unsigned count, chunk_t data,
                                      int unsigned strobes, count_t cycle, bit store);
    return $convdv_write(memory, address, count, data, strobes, cycle, store);
  endfunction

  function automatic bit convdv_may_read(int unsigned memory, address_t address, int unsigned count);
    return $convdv_may_read(memory, address, count) != 0;
  endfunction

  function automatic void convdv_hold(count_t burst, int unsigned memory, address_t address, int unsigned count,
                                      chunk_t data, int unsigned strobes);
    $convdv_hold(burst, memory, address, count, data, strobes);
  endfunction

  function automatic void convdv_land(count_t burst, bit store);
    $convdv_land(burst, store);
  endfunction

  function automatic void convdv_note_read(int unsigned memory, address_t address, int unsigned count);
    $convdv_note_read(memory, address, count);
  endfunction
`endif

  // Each use of randomness has a stream of its own.
  typedef enum int unsigned {
    StallAr, StallR, StallAw, StallW, StallB, Latency, Reorder, JunkB, JunkR,
    JunkData,  // and those after it, one for each word
    HoldB = 1 << 20, ReorderB
  } stream_e;

  // The bytes that a channel has moved ahead of its bandwidth, a cycle later. It may move more while they are fewer
  // than one cycle's.
  function automatic int unsigned paid_off(int unsigned owed, logic [15:0] bandwidth);
    return bandwidth != 0 && owed > 32'(bandwidth) ? owed - 32'(bandwidth) : 0;
  endfunction

  function automatic logic must_pause(int unsigned owed, logic [15:0] bandwidth);
    return bandwidth != 0 && owed >= 32'(bandwidth);
  endfunction

  // Whether a stall of R sets the pace at which a word port grants reads.
  // A period of 2 does not: it is also one of the random stalls, which hold up only responses.
  function automatic logic paces_grants(stall_t r);
    return r.chance == 16'h8000 && r.shortest == r.longest && r.shortest > 1;
  endfunction

  // SplitMix64's output function.
  // Inlined, it would be computed in every cycle, whether or not the branch that draws is taken.
  function automatic count_t mix(count_t value);
    /*verilator no_inline_task*/
    count_t z = (value ^ (value >> 30)) * 64'hbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 64'h94d049bb133111eb;
    return z ^ (z >> 31);
  endfunction

  // A random number that depends only on the cycle's noise and the stream, so no draw disturbs another.
  function automatic int unsigned draw(count_t noise, int unsigned stream);
    return 32'(mix(noise + 64'(stream) * 64'hd1342543de82ef95));
  endfunction

  // verilator lint_off UNUSEDSIGNAL
  // The first address of the 2^size bytes that hold a beat.
  function automatic address_t beat_base(request_t request, logic [7:0] beat);
    address_t start = request.addr >> request.size;
    address_t wraps = 64'(request.len);  // as a mask
    if (request.burst == BurstFixed) return start << request.size;
    if (request.burst == BurstWrap) return ((start & ~wraps) | ((start + 64'(beat)) & wraps)) << request.size;
    return (start + 64'(beat)) << request.size;
  endfunction

  // The address of the first and of the last byte that a beat may carry.
  function automatic address_t first_byte(request_t request, logic [7:0] beat);
    return beat == 0 || request.burst == BurstFixed ? request.addr : beat_base(request, beat);
  endfunction

  function automatic address_t last_byte(request_t request, logic [7:0] beat);
    return beat_base(request, beat) + (64'd1 << request.size) - 1;
  endfunction

  function automatic address_t highest_byte(request_t request);
    if (request.burst == BurstWrap) return request.addr | (((64'(request.len) + 1) << request.size) - 1);
    return last_byte(request, request.len);
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  // The end of a message that says how to waive a check, as in core/errors.py. 34 is a quotation mark.
  function automatic string waiver_hint(string name);
    return $sformatf("if that is intended, give the adapter skip_checks = {%c%s%c: %cthe reason%c}", 8'd34, name, 8'd34,
                     8'd34, 8'd34);
  endfunction

  // Sets an instance's random numbers apart from those of every other.
  function automatic count_t salt_of(string path);
    count_t salt = 0;
    for (int i = 0; i < path.len(); i++) salt = mix(salt + 64'(path[i]));
    return salt;
  endfunction
endpackage
