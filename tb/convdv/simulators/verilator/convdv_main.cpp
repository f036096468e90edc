// The simulator's main loop. It calls Python in the same order as cocotb's own verilator.cpp, but that one goes
// through every VPI phase in every time step, which takes a fifth of a run in which Python sleeps.
// Builds for waves keep cocotb's loop, with its options for tracing.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>

#include "Vtop.h"
#include "convdv_clock.h"
#include "convdv_timers.h"
#include "convdv_watched.h"
#include "verilated.h"
#include "verilated_vpi.h"

extern "C" {
void vlog_startup_routines_bootstrap();
// Verilator's vpi_register_cb and vpi_remove_cb, which the build renames.
vpiHandle verilated_register_cb(p_cb_data);
PLI_INT32 verilated_remove_cb(vpiHandle);
}

namespace {

HarnessClock harness_clock;
Watched& watched = *new Watched;  // never destroyed, as cocotb removes callbacks while the process exits

// A callback may change a value on which another waits. Returns whether any ran.
bool settle() {
  bool ran = false;
  while (VerilatedVpi::callValueCbs()) ran = true;
  return ran;
}

uint64_t next_event(Vtop& top) {
  return std::min({harness_clock.next_edge(), loop_timers.next(), top.eventsPending() ? top.nextTimeSlot() : kNever});
}

// The rest of a time step whose first evaluation is done. Returns whether Python ran.
bool finish_step(Vtop& top, bool ran) {
  for (;;) {
    if (!VerilatedVpi::evalNeeded()) {
      ran |= VerilatedVpi::callCbs(cbReadWriteSynch);
      VerilatedVpi::doInertialPuts();
      if (ran) settle();
      if (!VerilatedVpi::evalNeeded()) break;
    }
    top.eval_step();
    VerilatedVpi::clearEvalNeeded();
    VerilatedVpi::doInertialPuts();
    ran |= settle();
  }
  top.eval_end_step();
  return VerilatedVpi::callCbs(cbReadOnlySynch) || ran;
}

// A time step with all its phases. Returns whether Python ran.
bool full_step(VerilatedContext& context, Vtop& top, bool ran) {
  harness_clock.advance_to(context.time());
  top.eval_step();
  VerilatedVpi::clearEvalNeeded();
  VerilatedVpi::doInertialPuts();
  return finish_step(top, settle() || ran);
}

// Moves to a later time step and calls what waits for its beginning. Returns whether Python ran.
bool begin_step(VerilatedContext& context, uint64_t time) {
  context.time(time);
  bool ran = VerilatedVpi::callCbs(cbNextSimTime);
  settle();
  ran |= VerilatedVpi::callCbs(cbAfterDelay);
  loop_timers.call(time);
  return settle() || ran;
}

bool wakes_python() { return watched.may_have_changed() && settle(); }

// After a step in which Python did not run, only a timer or a change of value can wake it. Runs the steps before the
// next timer, up to the first with such a change.
void run_asleep(VerilatedContext& context, Vtop& top, uint64_t end) {
  const uint64_t deadline = std::min<uint64_t>(VerilatedVpi::cbNextDeadline(), end);
  watched.remember();
  for (uint64_t time; !context.gotFinish() && (time = next_event(top)) < deadline;) {
    context.time(time);
    const bool may_have_written = loop_timers.call(time);
    if (may_have_written && wakes_python()) {
      full_step(context, top, true);
      return;
    }
    harness_clock.advance_to(time);
    do {
      top.eval_step();
      if (may_have_written) {
        VerilatedVpi::clearEvalNeeded();
        VerilatedVpi::doInertialPuts();
      }
      if (wakes_python()) {
        finish_step(top, true);
        return;
      }
    } while (may_have_written && VerilatedVpi::evalNeeded());
    top.eval_end_step();
  }
}

// A run that only gathers a profile for the compiler ends at this time.
uint64_t end_of_training(VerilatedContext& context) {
  const std::string prefix = "convdv_train_ps=", argument = context.commandArgsPlusMatch(prefix.c_str());
  if (argument.empty()) return kNever;
  uint64_t time = std::strtoull(argument.c_str() + 1 + prefix.size(), nullptr, 10);
  for (int power = context.timeprecision(); power < -12; ++power) time *= 10;
  return time;
}

void wrap_up(void*) {
  VerilatedVpi::callCbs(cbEndOfSimulation);
#if VM_COVERAGE
  Verilated::threadContextp()->coveragep()->write();
#endif
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void convdv_drive_clock() {
  harness_clock.attach(*Verilated::dpiScope(), Verilated::threadContextp()->timeprecision());
}

vpiHandle vpi_register_cb(p_cb_data data) {
  if (data && data->reason == cbAfterDelay) {
    loop_timers.move_to_vpi(Verilated::threadContextp()->time(), verilated_register_cb);
  }
  const vpiHandle callback = verilated_register_cb(data);
  if (callback) watched.add(callback, *data);
  return callback;
}

PLI_INT32 vpi_remove_cb(vpiHandle callback) {
  watched.remove(callback);
  return verilated_remove_cb(callback);
}

}  // extern "C"
#pragma GCC visibility pop

int main(int argc, char** argv) {
  VerilatedContext& context = *Verilated::threadContextp();
  context.commandArgs(argc, argv);
  context.fatalOnVpiError(false);  // cocotb probes for features that Verilator lacks
#if VM_COVERAGE
  context.coveragep()->forcePerInstance(true);
#endif
  const auto top = std::make_unique<Vtop>("");

  vlog_startup_routines_bootstrap();
  Verilated::addExitCb(wrap_up, nullptr);  // a failed assertion exits at once
  VerilatedVpi::callCbs(cbStartOfSimulation);
  settle();

  const uint64_t end = end_of_training(context);
  for (bool ran = true; !context.gotFinish();) {
    if (!full_step(context, *top, ran)) run_asleep(context, *top, end);
    const uint64_t time = std::min<uint64_t>(VerilatedVpi::cbNextDeadline(), next_event(*top));
    if (context.gotFinish()) break;
    if (time >= end) {
      if (end != kNever) VL_PRINTF("convdv: training is over\n");
      break;
    }
    ran = begin_step(context, time);
  }

  top->final();
  wrap_up(nullptr);
  return context.errorCount() > 0;
}
