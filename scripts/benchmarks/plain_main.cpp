// A plain loop around plain_top. It reads memory.bin and registers.txt, whose last write starts the launch, runs to
// the interrupt, and writes result.bin and cycles.txt.
#include <cstdint>
#include <fstream>
#include <iterator>
#include <vector>

#include "Vtop.h"

extern "C" void convdv_set_regions(const void* table, uint32_t count, uint64_t seed);

constexpr uint64_t kResetCycles = 4;

int main(int argc, char** argv) {
  Verilated::commandArgs(argc, argv);
  std::ifstream image("memory.bin", std::ios::binary);
  std::ifstream registers("registers.txt");
  std::vector<char> memory(std::istreambuf_iterator<char>(image), {});
  std::vector<uint32_t> writable(memory.size(), 1);
  // A Region of convdv_regions.cpp.
  const uint64_t size = memory.size();
  const uint64_t region[] = {0, size, uintptr_t(memory.data()), uintptr_t(writable.data()), 0, 0, size};
  convdv_set_regions(region, 1, 0);

  Vtop top;
  uint64_t now = 0;
  uint64_t start = 0;
  const auto tick = [&] {
    top.clk_i = 0;
    top.eval();
    top.clk_i = 1;
    top.eval();
    ++now;
  };

  top.write_i = top.read_i = 0;
  top.strobes_i = 0xf;
  top.reset_i = 1;
  while (now < kResetCycles) tick();
  top.reset_i = 0;
  while (now < 2 * kResetCycles) tick();
  for (uint32_t address, word; registers >> address >> word;) {
    top.address_i = address;
    top.data_i = word;
    top.write_i = 1;
    tick();
    start = now;
    top.write_i = 0;
    while (!top.written_o) tick();
  }
  while (!top.irq_o) tick();

  std::ofstream("result.bin", std::ios::binary).write(memory.data(), memory.size());
  std::ofstream("cycles.txt") << now - start;
}
