// Runs calls of a user's driver, each on a stack of its own, so that Python can let simulated time pass in the middle
// of one. runtime.py is its other end.
//
// The compiler has put a call of this file before each of the driver's basic blocks, loads and stores. That is how a
// polling loop is seen, and how an access to device memory is checked. One to a mapped register is seen by its fault.
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <vector>

#include "convdv.h"
#include "convdv_move.h"

#define EXPORTED __attribute__((visibility("default")))

// The linker gives these names to the C library's functions that it replaces.
extern "C" void* __real_memmove(void*, const void*, size_t);
extern "C" void* __real_memset(void*, int, size_t);

namespace {

constexpr size_t kStackBytes = 64 << 20;
constexpr size_t kGuardBytes = 1 << 20;
constexpr size_t kSignalStackBytes = 256 << 10;  // after the call's own, which may have overflowed
constexpr uint64_t kSliceBlocks = 4096;  // basic blocks, after which Python gets a turn
constexpr uintptr_t kMargin = 64;        // bytes on either side of a region that belong to nothing else
constexpr uint32_t kHostStamp = UINT32_MAX;
constexpr int kFrames = 32;
constexpr int kFatalSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};

enum Request : uint64_t {
  kReturned, kRead, kWrite, kInterrupt, kWait, kAllocate, kFree, kAddress, kPointer,
  kPolling, kComputing, kStrayLoad, kStrayStore, kSignal, kAssertion, kExit,
};

// Python reads and writes this in place.
struct Shared {
  uint64_t function;
  uint64_t integers[16];
  double floats[8];
  uint64_t mapped_start, mapped_size;  // the pointers that lead to registers
  uint64_t request, first, second, bytes, answer;
  uint64_t frame_count;
  void* frames[kFrames];
};

struct Call {
  Shared shared;
  ucontext_t context;
  void* stack;
};

// Holds a tensor or a buffer. The table is sorted by `start`.
struct Region {
  uintptr_t start;
  uint64_t size;
  uint32_t* shadow;  // null if the device may not write it
  uint64_t is_gone;
  uint64_t is_protected;  // the driver may not write it
};

// Holds a load from device memory. The compiler reports no store to the same place after it, as in `*sum += term`.
struct Load {
  const Region* region;
  uintptr_t start;
  uint64_t size;
  void* instruction;
  uint8_t old_bytes[16];
};

const Region* regions;
uint64_t region_count;
Call* current;
ucontext_t python;
uint64_t blocks;
bool has_stored;
uint64_t resumes;
std::vector<Load> loads;  // since the call was resumed

// Records that the host has written these bytes. Returns the first that it may not write, or 0.
uintptr_t record_store(const Region& region, uintptr_t start, uint64_t size) {
  if (region.is_protected) return start;
  for (uint64_t offset = start - region.start; region.shadow && size--; ++offset) {
    if (!region.shadow[offset]) return region.start + offset;
    region.shadow[offset] = kHostStamp;
  }
  return 0;
}

// Records the stores that only their effect shows. A stray one takes the place of the call's request.
void record_hidden_stores(Shared& shared) {
  for (const Load& load : loads) {
    if (!std::memcmp(load.old_bytes, reinterpret_cast<void*>(load.start), load.size)) continue;
    if (const uintptr_t stray = record_store(*load.region, load.start, load.size)) {
      shared.request = kStrayStore;
      shared.first = stray;
      shared.frames[0] = load.instruction;
      shared.frame_count = 1;
      break;
    }
  }
  loads.clear();
}

uint64_t ask(Request request, uint64_t first = 0, uint64_t second = 0, uint64_t bytes = 4) {
  if (!current) {
    std::fputs("convdv: the driver may use convdv.h only in a function that the adapter calls\n", stderr);
    std::abort();
  }
  Call* const call = current;
  Shared& shared = call->shared;
  shared.request = request;
  shared.first = first;
  shared.second = second;
  shared.bytes = bytes;
  shared.frame_count = backtrace(shared.frames, kFrames);
  record_hidden_stores(shared);
  swapcontext(&call->context, &python);
  return shared.answer;
}

// On x86-64 and on AArch64, integers and floats go in registers of their own, and a callee ignores any surplus.
using U = uint64_t;
using D = double;
using Function = int(U, U, U, U, U, U, U, U, U, U, U, U, U, U, U, U, D, D, D, D, D, D, D, D);

void enter() {
  const U* i = current->shared.integers;
  const D* f = current->shared.floats;
  const int result = reinterpret_cast<Function*>(current->shared.function)(
      i[0], i[1], i[2], i[3], i[4], i[5], i[6], i[7], i[8], i[9], i[10], i[11], i[12], i[13], i[14], i[15],
      f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7]);
  ask(kReturned, result);
}

void on_fatal_signal(int number, siginfo_t* info, void* context) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(info->si_addr);
  const auto load = [&](int bytes) { return ask(kRead, address, 0, bytes); };
  const auto store = [&](int bytes, uint64_t value) { ask(kWrite, address, value, bytes); };
  const bool is_register = number == SIGSEGV && info->si_code == SEGV_MAPERR && current &&
                           address - current->shared.mapped_start < current->shared.mapped_size;
  if (is_register && carry_out_move(*static_cast<ucontext_t*>(context), address, load, store)) return;
  ask(kSignal, number, address);
}

void access(uintptr_t start, uint64_t size, bool is_store, void* instruction = nullptr) {
  has_stored |= is_store;
  if (!current || !size) return;
  const Region* const end = regions + region_count;
  const Region* region = std::partition_point(
      regions, end, [&](const Region& earlier) { return earlier.start + earlier.size + kMargin <= start; });
  if (region == end || start + size <= region->start - kMargin) return;

  const Request stray = is_store ? kStrayStore : kStrayLoad;
  const uintptr_t past = region->start + region->size;
  if (region->is_gone || start < region->start) ask(stray, start);
  if (start + size > past) ask(stray, std::max(start, past));
  if (is_store) {
    if (const uintptr_t forbidden = record_store(*region, start, size)) ask(stray, forbidden);
  } else if (instruction) {
    loads.push_back({region, start, size, instruction, {}});
    __real_memmove(loads.back().old_bytes, reinterpret_cast<void*>(start), size);
  }
}

uintptr_t number_of(const volatile void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace

extern "C" {

// For the driver.

uint32_t convdv_read_register(uint64_t address) { return ask(kRead, address); }
void convdv_write_register(uint64_t address, uint32_t value) { ask(kWrite, address, value); }
void convdv_wait_for_interrupt() { ask(kInterrupt); }
void convdv_wait_cycles(uint64_t cycles) { ask(kWait, cycles); }
void* convdv_allocate(size_t size, convdv_access access) { return reinterpret_cast<void*>(ask(kAllocate, size, access)); }
void convdv_free(const volatile void* buffer) { ask(kFree, number_of(buffer)); }
uint64_t convdv_address(const volatile void* pointer) { return ask(kAddress, number_of(pointer)); }
void* convdv_pointer(uint64_t address) { return reinterpret_cast<void*>(ask(kPointer, address)); }

// For the code that the compiler adds.

void __sanitizer_cov_trace_pc() {
  if (current && ++blocks == kSliceBlocks) ask(has_stored ? kComputing : kPolling);
}

#define ACCESSES_OF(bytes)                                                                                   \
  void __asan_load##bytes##_noabort(uintptr_t at) { access(at, bytes, false, __builtin_return_address(0)); } \
  void __asan_store##bytes##_noabort(uintptr_t at) { access(at, bytes, true); }
ACCESSES_OF(1)
ACCESSES_OF(2)
ACCESSES_OF(4)
ACCESSES_OF(8)
ACCESSES_OF(16)
void __asan_loadN_noabort(uintptr_t at, size_t size) { access(at, size, false); }
void __asan_storeN_noabort(uintptr_t at, size_t size) { access(at, size, true); }
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char*) {}
void __asan_after_dynamic_init() {}

// The linker puts these in the place of the C library's.

void* __wrap_memmove(void* to, const void* from, size_t size) {
  access(number_of(from), size, false);
  access(number_of(to), size, true);
  return __real_memmove(to, from, size);
}

void* __wrap_memcpy(void* to, const void* from, size_t size) { return __wrap_memmove(to, from, size); }

void* __wrap_memset(void* to, int value, size_t size) {
  access(number_of(to), size, true);
  return __real_memset(to, value, size);
}

void __wrap___assert_fail(const char* condition) { ask(kAssertion, number_of(condition)); }
void __wrap_exit(int status) { ask(kExit, status); }

// For Python.

EXPORTED void convdv_driver_set_regions(const Region* table, uint64_t count) {
  regions = table;
  region_count = count;
}

EXPORTED uint64_t convdv_driver_resumes() { return resumes; }

// Returns a call that has not begun, or null. Python fills in its function and its arguments.
EXPORTED Call* convdv_driver_new_call() {
  void* const stack = mmap(nullptr, kStackBytes + kSignalStackBytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) return nullptr;
  mprotect(stack, kGuardBytes, PROT_NONE);
  Call* const call = new Call{};
  call->stack = stack;
  getcontext(&call->context);
  call->context.uc_stack = {stack, 0, kStackBytes};
  makecontext(&call->context, enter, 0);
  return call;
}

EXPORTED void convdv_driver_delete_call(Call* call) {
  munmap(call->stack, kStackBytes + kSignalStackBytes);
  delete call;
}

// Runs a call until it has a request. Meanwhile a fatal signal is one too.
EXPORTED void convdv_driver_resume(Call* call) {
  if (resumes++ == 0) backtrace(call->shared.frames, 1);  // it loads the unwinder, which a signal handler must not do

  // Each call has its own, since it may wait there for a register.
  const stack_t own_stack{static_cast<char*>(call->stack) + kStackBytes, 0, kSignalStackBytes};
  stack_t usual_stack;
  sigaltstack(&own_stack, &usual_stack);
  struct sigaction own_action {}, usual_actions[std::size(kFatalSignals)];
  own_action.sa_sigaction = on_fatal_signal;
  own_action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (size_t i = 0; i < std::size(kFatalSignals); ++i) sigaction(kFatalSignals[i], &own_action, &usual_actions[i]);

  current = call;
  blocks = 0;
  has_stored = false;
  swapcontext(&python, &call->context);
  current = nullptr;

  for (size_t i = 0; i < std::size(kFatalSignals); ++i) sigaction(kFatalSignals[i], &usual_actions[i], nullptr);
  sigaltstack(&usual_stack, nullptr);
}

}  // extern "C"
