// The simulator's main loop. It calls Python in the same order as cocotb's own verilator.cpp, but that one goes
// through every VPI phase in every time step, which takes a fifth of a run in which Python sleeps.
// Builds for waves keep cocotb's loop, with its options for tracing.
#include <algorithm>
#include <cstdint>
#include <memory>

#include "Vtop.h"
#include "verilated.h"
#include "verilated_vpi.h"

extern "C" void vlog_startup_routines_bootstrap();

namespace {

constexpr uint64_t kNever = UINT64_MAX;

// A callback may change a value on which another waits. Returns whether any ran.
bool settle() {
  bool ran = false;
  while (VerilatedVpi::callValueCbs()) ran = true;
  return ran;
}

uint64_t next_event(Vtop& top) { return top.eventsPending() ? top.nextTimeSlot() : kNever; }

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
bool full_step(Vtop& top, bool ran) {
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
  settle();
  return ran;
}

// After a step in which Python did not run, only a timer or a change of value can wake it. Runs the steps before the
// next timer, up to the first with such a change.
void run_asleep(VerilatedContext& context, Vtop& top) {
  const uint64_t deadline = VerilatedVpi::cbNextDeadline();
  for (uint64_t time; !context.gotFinish() && (time = next_event(top)) < deadline;) {
    context.time(time);
    top.eval_step();
    if (settle()) {
      finish_step(top, true);
      return;
    }
    top.eval_end_step();
  }
}

void wrap_up(void*) {
  VerilatedVpi::callCbs(cbEndOfSimulation);
#if VM_COVERAGE
  Verilated::threadContextp()->coveragep()->write();
#endif
}

}  // namespace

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

  for (bool ran = true; !context.gotFinish();) {
    if (!full_step(*top, ran)) run_asleep(context, *top);
    const uint64_t time = std::min<uint64_t>(VerilatedVpi::cbNextDeadline(), next_event(*top));
    if (time == kNever || context.gotFinish()) break;
    ran = begin_step(context, time);
  }

  top->final();
  wrap_up(nullptr);
  return context.errorCount() > 0;
}
