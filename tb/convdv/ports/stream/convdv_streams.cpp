// Clocks, and the drivers and monitors of streams, on a design's own ports. engine.py is Python's end.
// It needs only VPI, so it takes no wrapper and runs under either main loop, and as a plug-in of Icarus.
#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "vpi_user.h"

#if __has_include("convdv_timers.h")  // it comes with convdv's own main loop
#include "convdv_timers.h"
#define CONVDV_LOOP_TIMERS
#endif

namespace {

constexpr uint64_t kNever = UINT64_MAX;
enum Fault : uint64_t { kNone, kWithdrawn, kChanged, kUnknown, kOverrun };

// Python reads and writes this in place.
struct State {
  // After a free cycle, with a chance of so many in 2^32, stall for `shortest` to `longest` cycles.
  uint64_t chance, longest, shortest;
  uint64_t junk, ready_waits, strict, is_fifo, resting;
  uint64_t stall_random, junk_random;
  uint64_t byte_qualifiers;  // a bit for each signal that says which bytes of the first one count
  uint64_t wake_at;  // a value of `passed`
  uint64_t passed, queued, stalled, last_beat_time;
  uint64_t fault, fault_signal, fault_beat, fault_time;
};

uint64_t draw(uint64_t& state) {
  uint64_t z = state += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

uint64_t now() {
  s_vpi_time time{vpiSimTime};
  vpi_get_time(nullptr, &time);
  return uint64_t{time.high} << 32 | time.low;
}

vpiHandle find(const char* path) { return path ? vpi_handle_by_name(const_cast<char*>(path), nullptr) : nullptr; }

struct Signal {
  vpiHandle pin;
  std::vector<s_vpi_vecval> words;  // as last driven or sampled
  bool was_driven = false;
};

void write(vpiHandle pin, s_vpi_vecval* words, int delay) {
  s_vpi_value value{vpiVectorVal};
  s_vpi_time at{vpiSimTime};
  value.value.vector = words;
  vpi_put_value(pin, &value, &at, delay);
}

// The write lands after the edge has been evaluated, as a flip-flop's output does.
#ifdef CONVDV_ICARUS
// There an inertial write would race with the edge.
std::vector<Signal> pending;

PLI_INT32 write_pending(p_cb_data) {
  for (Signal& signal : std::exchange(pending, {})) write(signal.pin, signal.words.data(), vpiInertialDelay);
  return 0;
}

void write_late(vpiHandle pin, s_vpi_vecval* words, size_t count) {
  s_vpi_time time{vpiSimTime};
  s_cb_data callback{cbReadWriteSynch, write_pending, nullptr, &time};
  if (pending.empty()) vpi_release_handle(vpi_register_cb(&callback));
  pending.push_back({pin, {words, words + count}});
}
#else
void write_late(vpiHandle pin, s_vpi_vecval* words, size_t) { write(pin, words, vpiInertialDelay); }
#endif

void put(vpiHandle pin, int level, int delay = vpiInertialDelay) {
  s_vpi_vecval word{};
  word.aval = level;
  delay == vpiNoDelay ? write(pin, &word, delay) : write_late(pin, &word, 1);
}

// `bval` has the unknown bits.
s_vpi_vecval bit_of(vpiHandle pin) {
  s_vpi_value value{vpiVectorVal};
  vpi_get_value(pin, &value);
  s_vpi_vecval word = *value.value.vector;
  word.aval &= 1, word.bval &= 1;
  return word;
}

vpiHandle news;

void wake_python() {
  static uint32_t count;
  put(news, ++count & INT32_MAX);
}

// A beat in the queue is each signal's 32-bit words in turn.
struct Stream {
  State state{};
  bool is_input;
  const bool* clock_is_high;
  vpiHandle valid, ready;  // either may be null
  std::vector<Signal> signals;
  size_t beat_words = 0;
  std::deque<uint32_t> queue;
  uint64_t stall_left = 0;
  bool stalling = false;
  bool driven = false;   // the level of our side of the handshake
  bool refused = false;  // the device's beat was not taken at the last edge

  void drive(bool level) {
    const vpiHandle pin = is_input ? valid : ready;
    if (pin && level != driven) put(pin, level);
    driven = level;
  }

  template <typename NextWord>
  void drive_signals(NextWord next) {
    for (Signal& signal : signals) {
      bool is_new = !std::exchange(signal.was_driven, true);
      for (s_vpi_vecval& word : signal.words) {
        const auto before = word.aval;
        word.aval = next();
        is_new |= word.aval != before;
      }
      if (is_new) write_late(signal.pin, signal.words.data(), signal.words.size());
    }
  }

  void offer() {
    drive_signals([word = queue.begin()]() mutable { return *word++; });
    drive(true);
  }

  void count_beat() {
    state.last_beat_time = now();
    if (++state.passed < state.wake_at) return;
    state.wake_at = kNever;
    wake_python();
  }

  void drop(uint64_t beats) {
    queue.erase(queue.begin(), queue.begin() + beats * beat_words);
    state.queued -= beats;
  }

  void fail(Fault fault, size_t signal) {
    if (state.fault || !(state.strict || fault == kUnknown)) return;
    state.fault = fault, state.fault_signal = signal, state.fault_beat = state.passed, state.fault_time = now();
    wake_python();
  }

  void draw_stall() {
    stalling = stall_left > 0;
    if (stalling) {
      --stall_left;
    } else if (state.chance && draw(state.stall_random) >> 32 < state.chance) {
      stall_left = state.shortest + draw(state.stall_random) % (state.longest - state.shortest + 1);
    }
  }

  void step_input(bool taken) {
    if (driven) {
      if (!taken) return;
      drop(1);
      count_beat();
    }
    if (state.queued && !stalling) return offer();
    state.stalled += state.queued > 0;
    drive(false);
    if (state.junk) drive_signals([this] { return draw(state.junk_random); });
  }

  void sample() {
    size_t changed = signals.size();
    for (size_t index = 0; index < signals.size(); ++index) {
      s_vpi_value value{vpiVectorVal};
      vpi_get_value(signals[index].pin, &value);
      for (s_vpi_vecval& word : signals[index].words) {
        s_vpi_vecval seen = *value.value.vector++;
        seen.aval &= ~seen.bval;
        if (refused && word.aval != seen.aval) changed = std::min(changed, index);
        word = seen;
      }
    }
    for (size_t index = signals.size(); index-- > 0;) {  // the qualifiers before the data
      if (has_unknown(index)) fail(kUnknown, index);
    }
    if (changed < signals.size()) fail(kChanged, changed);
  }

  bool has_unknown(size_t index) const {
    const std::vector<s_vpi_vecval>& words = signals[index].words;
    if (std::none_of(words.begin(), words.end(), [](s_vpi_vecval word) { return word.bval; })) return false;
    for (size_t bit = 0, bits = vpi_get(vpiSize, signals[index].pin); bit < bits; ++bit) {
      if (words[bit / 32].bval >> bit % 32 & 1 && (index || byte_counts(bit / 8))) return true;
    }
    return false;
  }

  bool byte_counts(size_t byte) const {
    for (size_t index = 1; index < std::min<size_t>(signals.size(), 64); ++index) {
      if (state.byte_qualifiers >> index & 1 && !(signals[index].words[byte / 32].aval >> byte % 32 & 1)) return false;
    }
    return true;
  }

  void step_output(bool offered) {
    if (offered) sample();
    if (state.fault == kUnknown) return;
    if (refused && !offered) fail(kWithdrawn, 0);
    refused = offered && ready && !driven;
    state.stalled += state.is_fifo ? !driven : refused;  // nothing is offered to a full FIFO
    if (offered && !refused) {
      for (const Signal& signal : signals) {
        for (const s_vpi_vecval& word : signal.words) queue.push_back(word.aval);
      }
      ++state.queued;
      count_beat();
    }
    drive(!stalling && (refused || !state.ready_waits));
  }

  // At a rising edge, before the design has seen it.
  void step() {
    if (state.resting || state.fault == kUnknown) return;
    const vpiHandle their_pin = is_input ? ready : valid;
    const s_vpi_vecval theirs = their_pin ? bit_of(their_pin) : s_vpi_vecval{1, 0};
    if (theirs.bval) return fail(kUnknown, signals.size());
    // A FIFO's enable is no offer, and must not be high while the FIFO is empty or full.
    if (state.is_fifo && !driven && ready && valid && theirs.aval) fail(kOverrun, 0);
    draw_stall();
    is_input ? step_input(theirs.aval) : step_output(theirs.aval);
  }
};

struct Clock {
  vpiHandle pin;
  uint64_t period;
  bool is_high = false;
  std::deque<Stream> streams;
};

std::deque<Clock> clocks;

PLI_INT32 toggle(p_cb_data);

void toggle_after(Clock& clock, uint64_t delay) {
  auto* const user_data = reinterpret_cast<PLI_BYTE8*>(&clock);
#ifdef CONVDV_LOOP_TIMERS
  loop_timers.add(now() + delay, toggle, user_data);
#else
  s_vpi_time time{vpiSimTime, static_cast<uint32_t>(delay >> 32), static_cast<uint32_t>(delay)};
  s_cb_data callback{cbAfterDelay, toggle, nullptr, &time};
  callback.user_data = user_data;
  vpi_release_handle(vpi_register_cb(&callback));
#endif
}

PLI_INT32 toggle(p_cb_data data) {
  Clock& clock = *reinterpret_cast<Clock*>(data->user_data);
  clock.is_high = !clock.is_high;
  if (clock.is_high) {
    for (Stream& stream : clock.streams) stream.step();
  }
  put(clock.pin, clock.is_high, vpiNoDelay);
  toggle_after(clock, (clock.period + clock.is_high) / 2);
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void convdv_streams_wake_on(const char* path) { news = find(path); }

// Its first rising edge comes after one period.
void* convdv_clock_start(const char* path, uint64_t period) {
  Clock& clock = clocks.emplace_back(Clock{find(path), period});
  put(clock.pin, 0, vpiNoDelay);
  toggle_after(clock, period);
  return &clock;
}

// `paths` has valid, ready, and then the signals of a beat.
void* convdv_stream_add(void* on_clock, uint64_t is_input, const char** paths, uint64_t count) {
  Clock& clock = *static_cast<Clock*>(on_clock);
  Stream& stream = clock.streams.emplace_back();
  stream.is_input = is_input, stream.clock_is_high = &clock.is_high;
  stream.valid = find(paths[0]), stream.ready = find(paths[1]);
  for (const char** path = paths + 2; path < paths + count; ++path) {
    const vpiHandle pin = find(*path);
    const size_t words = (vpi_get(vpiSize, pin) + 31) / 32;
    stream.signals.push_back({pin, std::vector<s_vpi_vecval>(words)});
    stream.beat_words += words;
  }
  stream.state.resting = true;
#ifdef CONVDV_ICARUS
  if (is_input) stream.drive_signals([] { return 0; });  // or they would float until the first beat
#endif
  if (const vpiHandle ours = is_input ? stream.valid : stream.ready) put(ours, 0, vpiNoDelay);
  return &stream;
}

void* convdv_stream_state(void* stream) { return &static_cast<Stream*>(stream)->state; }

void convdv_stream_send(void* handle, const uint32_t* words, uint64_t beats) {
  Stream& stream = *static_cast<Stream*>(handle);
  stream.queue.insert(stream.queue.end(), words, words + beats * stream.beat_words);
  stream.state.queued += beats;
  // Early in a cycle the first beat still settles before the next edge, so transfers can follow without a gap.
  if (beats && *stream.clock_is_high && !(stream.state.resting || stream.driven || stream.stalling)) stream.offer();
}

void convdv_stream_take(void* handle, uint32_t* words, uint64_t beats) {
  Stream& stream = *static_cast<Stream*>(handle);
  std::copy_n(stream.queue.begin(), beats * stream.beat_words, words);
  stream.drop(beats);
}

void convdv_stream_end_stall(void* handle) {
  Stream& stream = *static_cast<Stream*>(handle);
  stream.stall_left = 0, stream.stalling = false;
  // An input may offer a beat at once, so this is its free cycle. Or a pace would begin with two beats in a row.
  if (stream.is_input && stream.state.shortest > 1) stream.draw_stall();
}

// For a reset: drops every beat, and leaves the handshake low until `resting` is cleared.
void convdv_stream_rest(void* handle) {
  Stream& stream = *static_cast<Stream*>(handle);
  stream.drop(stream.state.queued);
  stream.drive(false);
  stream.state.resting = true, stream.refused = false;
}

}  // extern "C"
#pragma GCC visibility pop
