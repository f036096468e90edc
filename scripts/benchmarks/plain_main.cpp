// A plain loop around plain_top. For each job N it reads N.memory and N.script, and writes N.result. A script starts
// with the memory's timing, and goes on with register writes, of which some start a launch. cycles.txt gets the total.
#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "Vtop.h"

extern "C" void convdv_set_regions(const void* table, uint32_t count, uint64_t seed);

namespace {

constexpr uint64_t kResetCycles = 4;
uint64_t now = 0;

void tick(Vtop& top) {
  top.clk_i = 0;
  top.eval();
  top.clk_i = 1;
  top.eval();
  ++now;
}

// Returns the cycles from the job's first start to its last interrupt.
uint64_t run_job(Vtop& top, const std::string& name) {
  std::ifstream image(name + ".memory", std::ios::binary | std::ios::ate);
  std::vector<char> memory(image.tellg());
  image.seekg(0).read(memory.data(), memory.size());
  std::vector<uint32_t> writable(memory.size(), 1);
  // A Region of convdv_regions.cpp.
  const uint64_t size = memory.size();
  const uint64_t region[] = {0, size, uintptr_t(memory.data()), uintptr_t(writable.data()), 0, 0, size};
  convdv_set_regions(region, 1, 0);

  std::ifstream script(name + ".script");
  size_t timing_words;
  script >> timing_words;
  for (size_t word = 0; word < timing_words; ++word) script >> top.timing_i[word];
  uint64_t start = 0;
  uint64_t end = 0;
  for (uint32_t address, word, launches; script >> address >> word >> launches;) {
    top.address_i = address;
    top.data_i = word;
    top.write_i = 1;
    tick(top);
    if (launches && !start) start = now;
    top.write_i = 0;
    while (!top.written_o) tick(top);
    if (launches) {
      while (!top.irq_o) tick(top);
      end = now;
    }
  }
  std::ofstream(name + ".result", std::ios::binary).write(memory.data(), memory.size());
  return end - start;
}

}  // namespace

int main(int argc, char** argv) {
  Verilated::commandArgs(argc, argv);
  Vtop top;
  top.write_i = top.read_i = 0;
  top.timing_i = {};
  top.strobes_i = 0xf;
  top.reset_i = 1;
  while (now < kResetCycles) tick(top);
  top.reset_i = 0;
  while (now < 2 * kResetCycles) tick(top);

  uint64_t cycles = 0;
  for (int job = 0; std::ifstream(std::to_string(job) + ".script"); ++job) cycles += run_job(top, std::to_string(job));
  std::ofstream("cycles.txt") << cycles;
}
