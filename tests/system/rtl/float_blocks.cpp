// Usage: Vtop BLOCK CODE < operands > results. Reads pairs of 32-bit words, and writes a word for each.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "Vtop.h"

static void tick(Vtop& top) {
  for (int level : {0, 1}) {
    top.clk_i = level;
    top.eval();
  }
}

int main(int, char** argv) {
  Vtop top;
  top.block_i = std::atoi(argv[1]);
  top.code_i = std::atoi(argv[2]) & 0x1ff;
  top.rst_ni = 0;
  tick(top);
  top.rst_ni = 1;
  for (uint32_t pair[2]; std::fread(pair, sizeof pair, 1, stdin) == 1;) {
    top.a_i = pair[0];
    top.b_i = pair[1];
    top.eval();
    for (int cycles = 0; !top.done_o; cycles++) {
      if (cycles == 64) {
        std::fprintf(stderr, "no result for %u\n", pair[0]);
        return 1;
      }
      tick(top);
    }
    std::fwrite(&top.result_o, sizeof top.result_o, 1, stdout);
  }
}
