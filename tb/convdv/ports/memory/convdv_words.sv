// Reads and writes a memory in words of any number of bytes, at any address. Its users call the functions.
// verilator coverage_off
module convdv_words
  import convdv_pkg::*;
#(
    parameter int unsigned Bytes  = 4,
    parameter              Memory = ""
);
  localparam int unsigned Chunks = (Bytes + ChunkBytes - 1) / ChunkBytes;

  int unsigned memory = convdv_memory_number(string'(Memory));

  // verilator lint_off UNUSEDSIGNAL
  function automatic int unsigned bytes_in(int unsigned chunk);
    return chunk == Chunks - 1 ? Bytes - chunk * ChunkBytes : ChunkBytes;
  endfunction

  function automatic bit [8*Bytes-1:0] read(address_t address);
    chunk_t [Chunks-1:0] chunks;
    for (int unsigned i = 0; i < Chunks; i++) begin
      chunk_t chunk;
`ifndef __ICARUS__
      convdv_read(memory, address + 64'(i) * ChunkBytes, bytes_in(i), chunk);
`else
      $convdv_read(memory, address + 64'(i) * ChunkBytes, bytes_in(i), chunk);
`endif
      chunks[i] = chunk;
    end
    return (8 * Bytes)'(chunks);
  endfunction

  // Returns the first lane that the job may not write, or -1.
  function automatic int write(address_t address, bit [8*Bytes-1:0] data, bit [Bytes-1:0] strobes, count_t cycle,
                               bit store);
    chunk_t [Chunks-1:0] chunks = (8 * ChunkBytes * Chunks)'(data);
    bit [Chunks-1:0][ChunkBytes-1:0] enables = (ChunkBytes * Chunks)'(strobes);
    int stray = -1;
    for (int unsigned i = 0; i < Chunks; i++) begin
      int lane = convdv_write(memory, address + 64'(i) * ChunkBytes, bytes_in(i), chunks[i], enables[i], cycle, store);
      if (lane >= 0 && stray < 0) stray = i * ChunkBytes + lane;
    end
    return stray;
  endfunction

  function automatic void hold(count_t burst, address_t address, bit [8*Bytes-1:0] data, bit [Bytes-1:0] strobes);
    chunk_t [Chunks-1:0] chunks = (8 * ChunkBytes * Chunks)'(data);
    bit [Chunks-1:0][ChunkBytes-1:0] enables = (ChunkBytes * Chunks)'(strobes);
    for (int unsigned i = 0; i < Chunks; i++) begin
      convdv_hold(burst, memory, address + 64'(i) * ChunkBytes, bytes_in(i), chunks[i], enables[i]);
    end
  endfunction

  function automatic bit [8*Bytes-1:0] junk(count_t noise);
    bit [(Bytes+3)/4-1:0][31:0] words;
    for (int unsigned i = 0; i < (Bytes + 3) / 4; i++) words[i] = draw(noise, JunkData + i);
    return (8 * Bytes)'(words);
  endfunction
  // verilator lint_on UNUSEDSIGNAL
endmodule
