// The signals on which value-change callbacks wait. To compare their bytes is far cheaper than to ask VPI.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "verilated.h"
#include "verilated_syms.h"
#include "vpi_user.h"

class Watched {
 public:
  void add(vpiHandle callback, const s_cb_data& data) {
    for (Signal& signal : signals_) {
      if (signal.callback == callback) signal.callback = nullptr;  // its handle was released, so it stays for good
    }
    if (data.reason == cbValueChange) signals_.push_back({callback, variable_of(data.obj)});
  }

  void remove(vpiHandle callback) {
    const auto is_it = [&](const Signal& signal) { return callback && signal.callback == callback; };
    signals_.erase(std::remove_if(signals_.begin(), signals_.end(), is_it), signals_.end());
  }

  void remember() {
    bytes_.clear();
    knows_all_ = true;
    for (const Signal& signal : signals_) {
      const size_t size = signal.variable ? signal.variable->totalSize() : 0;
      if (size == 0 || size > kMostBytes) {
        knows_all_ = false;
        return;
      }
      const auto* first = static_cast<const uint8_t*>(signal.variable->datap());
      for (const uint8_t* at = first; at < first + size; ++at) bytes_.push_back({at, *at});
    }
  }

  // Since `remember`.
  bool may_have_changed() const {
    uint8_t differences = !knows_all_;
    for (const Byte& byte : bytes_) differences |= *byte.at ^ byte.was;
    return differences;
  }

 private:
  static constexpr size_t kMostBytes = 64;

  struct Signal {
    vpiHandle callback;
    const VerilatedVar* variable;  // null for a part of one, such as an element
  };

  struct Byte {
    const uint8_t* at;
    uint8_t was;
  };

  static const VerilatedVar* variable_of(vpiHandle object) {
    const char* full_name = vpi_get_str(vpiFullName, object);
    const std::string path = full_name ? full_name : "";
    const size_t dot = path.rfind('.');
    if (dot == std::string::npos) return nullptr;
    const VerilatedScope* scope = Verilated::threadContextp()->scopeFind(path.substr(0, dot).c_str());
    return scope ? scope->varFind(path.c_str() + dot + 1) : nullptr;
  }

  std::vector<Signal> signals_;
  std::vector<Byte> bytes_;
  bool knows_all_ = false;
};
