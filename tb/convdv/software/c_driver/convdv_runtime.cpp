// Runs calls of a user's driver, each on a stack of its own, so that Python can let simulated time pass in the middle
// of one. runtime.py is its other end.
//
// The compiler has put a call of this file before each of the driver's basic blocks, loads and stores. That is how a
// polling loop is seen, and how an access to device memory is checked.
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iterator>

#include "convdv.h"

#define EXPORTED __attribute__((visibility("default")))

namespace {

constexpr size_t kStackBytes = 64 << 20;
constexpr size_t kGuardBytes = 1 << 20;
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
  uint64_t request, first, second, answer;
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
};

const Region* regions;
uint64_t region_count;
Call* current;
ucontext_t python;
uint64_t blocks;
bool has_stored;
uint64_t resumes;

uint64_t ask(Request request, uint64_t first = 0, uint64_t second = 0) {
  if (!current) {
    std::fputs("convdv: the driver may use convdv.h only in a function that the adapter calls\n", stderr);
    std::abort();
  }
  Call* const call = current;
  Shared& shared = call->shared;
  shared.request = request;
  shared.first = first;
  shared.second = second;
  shared.frame_count = backtrace(shared.frames, kFrames);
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

void on_fatal_signal(int number, siginfo_t* info, void*) {
  ask(kSignal, number, reinterpret_cast<uintptr_t>(info->si_addr));
}

void access(uintptr_t start, uint64_t size, bool is_store) {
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
  if (!is_store || !region->shadow) return;
  for (uint64_t offset = start - region->start; size--; ++offset) {
    if (!region->shadow[offset]) ask(stray, region->start + offset);
    region->shadow[offset] = kHostStamp;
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

#define ACCESSES_OF(bytes)                                                        \
  void __asan_load##bytes##_noabort(uintptr_t at) { access(at, bytes, false); } \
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

void* __real_memmove(void*, const void*, size_t);
void* __real_memset(void*, int, size_t);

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
  void* const stack =
      mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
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
  munmap(call->stack, kStackBytes);
  delete call;
}

// Runs a call until it has a request. Meanwhile a fatal signal is one too.
EXPORTED void convdv_driver_resume(Call* call) {
  static char signal_stack[256 << 10];  // the call's own may have overflowed
  if (resumes++ == 0) backtrace(call->shared.frames, 1);  // it loads the unwinder, which a signal handler must not do

  const stack_t own_stack{signal_stack, 0, sizeof signal_stack};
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
