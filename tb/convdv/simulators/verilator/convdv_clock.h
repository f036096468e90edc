// The edges of harness/convdv_clock.sv, made by the main loop. Times are in the simulation's precision.
#pragma once

#include <cstdint>

#include "verilated.h"
#include "verilated_syms.h"

constexpr uint64_t kNever = UINT64_MAX;

class HarnessClock {
 public:
  void attach(const VerilatedScope& module, int precision) {
    level_ = signal(module, "level");
    python_level_ = signal(module, "python_level");
    python_memory_ = signal(module, "python_memory");
    for (int power = precision; power < -9; ++power) ns_ *= 10;
    next_edge_ = 10 * ns_;
  }

  // Never, in a design without the harness.
  uint64_t next_edge() const { return next_edge_; }

  void advance_to(uint64_t time) {
    if (time != next_edge_) return;
    if (!*level_) {
      *level_ = 1;
      python_is_due_ = *python_memory_;
      next_edge_ += (python_is_due_ ? 1 : 5) * ns_;
    } else if (python_is_due_) {
      *python_level_ = 1;
      python_is_due_ = false;
      next_edge_ += 4 * ns_;
    } else {
      *level_ = *python_level_ = 0;
      next_edge_ += 5 * ns_;
    }
  }

 private:
  static CData* signal(const VerilatedScope& module, const char* name) {
    return static_cast<CData*>(module.varFind(name)->datap());
  }

  CData *level_ = nullptr, *python_level_ = nullptr, *python_memory_ = nullptr;
  bool python_is_due_ = false;
  uint64_t ns_ = 1, next_edge_ = kNever;
};
