// Timers of C++ code, which the main loop keeps itself. Unlike one of VPI, such a timer does not end the loop's sleep.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "vpi_user.h"

class LoopTimers {
 public:
  using Routine = PLI_INT32 (*)(p_cb_data);

  void add(uint64_t time, Routine routine, PLI_BYTE8* user_data) { waiting_.push_back({time, routine, user_data}); }

  uint64_t next() const {
    uint64_t time = UINT64_MAX;
    for (const Timer& timer : waiting_) time = std::min(time, timer.time);
    return time;
  }

  // Returns whether any was due.
  bool call(uint64_t now) {
    return take_if([now](uint64_t time) { return time == now; }, [](s_cb_data data, uint64_t) { data.cb_rtn(&data); });
  }

  // Timers of one time must run in the order in which they were set, as they do under any other main loop. These run
  // after those of VPI, so they move there before it gets another.
  void move_to_vpi(uint64_t now, vpiHandle (*register_cb)(p_cb_data)) {
    take_if([now](uint64_t time) { return time > now; },
            [&](s_cb_data data, uint64_t time) {
              s_vpi_time delay{vpiSimTime, static_cast<uint32_t>((time - now) >> 32), static_cast<uint32_t>(time - now)};
              data.time = &delay;
              vpi_release_handle(register_cb(&data));
            });
  }

 private:
  struct Timer {
    uint64_t time;
    Routine routine;
    PLI_BYTE8* user_data;
  };

  // Removes the chosen timers and passes each to `use`, which may add others. Returns whether there was one.
  template <typename Choose, typename Use>
  bool take_if(Choose is_chosen, Use use) {
    bool found = false;
    for (size_t index = 0; index < waiting_.size();) {
      const Timer timer = waiting_[index];
      if (!is_chosen(timer.time)) {
        ++index;
        continue;
      }
      waiting_.erase(waiting_.begin() + index);
      s_cb_data data{cbAfterDelay, timer.routine};
      data.user_data = timer.user_data;
      use(data, timer.time);
      found = true;
    }
    return found;
  }

  std::vector<Timer> waiting_;
};

inline LoopTimers loop_timers;
