// Gives the harness the functions of convdv_regions.cpp as system functions, since Icarus has no DPI.
#include <vpi_user.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

extern "C" {
uint32_t convdv_memory_number(const char* name);
void convdv_add_port(const char* name, unsigned long long last_address);
void convdv_read(uint32_t memory, unsigned long long address, uint32_t count, uint32_t* data);
int convdv_write(uint32_t memory, unsigned long long address, uint32_t count, const uint32_t* data, uint32_t strobes,
                 unsigned long long cycle, uint8_t store);
uint8_t convdv_may_read(uint32_t memory, unsigned long long address, uint32_t count);
void convdv_hold(unsigned long long burst, uint32_t memory, unsigned long long address, uint32_t count,
                 const uint32_t* data, uint32_t strobes);
void convdv_land(unsigned long long burst, uint8_t store);
void convdv_note_read(uint32_t memory, unsigned long long address, uint32_t count);
}

namespace {

using Chunk = std::array<uint32_t, 8>;  // convdv_pkg::chunk_t

// The call that is being made. An unknown bit reads as 0; convdv_unknowns reports those that matter.
class Call {
 public:
  Call() : call_(vpi_handle(vpiSysTfCall, nullptr)) {
    const vpiHandle all = vpi_iterate(vpiArgument, call_);
    while (const vpiHandle argument = vpi_scan(all)) arguments_.push_back(argument);
  }

  Chunk chunk(size_t index) const {
    s_vpi_value value{vpiVectorVal, {}};
    const size_t bits = vpi_get(vpiSize, arguments_.at(index));
    vpi_get_value(arguments_[index], &value);
    Chunk words{};
    for (size_t i = 0; i < words.size() && 32 * i < bits; ++i) {
      words[i] = value.value.vector[i].aval & ~value.value.vector[i].bval;
      if (bits - 32 * i < 32) words[i] &= (1u << bits % 32) - 1;
    }
    return words;
  }

  uint64_t operator[](size_t index) const {
    const Chunk words = chunk(index);
    return uint64_t{words[1]} << 32 | words[0];
  }

  std::string text(size_t index) const {
    s_vpi_value value{vpiStringVal, {}};
    vpi_get_value(arguments_.at(index), &value);
    return value.value.str;
  }

  void put(size_t index, const Chunk& words) const {
    s_vpi_vecval vector[std::tuple_size<Chunk>::value] = {};
    for (size_t i = 0; i < words.size(); ++i) vector[i].aval = words[i];
    s_vpi_value value{vpiVectorVal, {}};
    value.value.vector = vector;
    vpi_put_value(arguments_.at(index), &value, nullptr, vpiNoDelay);
  }

  void give(int result) const {
    s_vpi_value value{vpiIntVal, {}};
    value.value.integer = result;
    vpi_put_value(call_, &value, nullptr, vpiNoDelay);
  }

 private:
  vpiHandle call_;
  std::vector<vpiHandle> arguments_;
};

using Body = void (*)(const Call&);

PLI_INT32 run(PLI_BYTE8* body) {
  reinterpret_cast<Body>(body)(Call());
  return 0;
}

void define(int type, const char* name, Body body) {
  s_vpi_systf_data data{type, vpiIntFunc, name, run, nullptr, nullptr, reinterpret_cast<PLI_BYTE8*>(body)};
  vpi_register_systf(&data);
}

}  // namespace

void convdv_define_memory() {
  define(vpiSysFunc, "$convdv_memory_number",
         [](const Call& call) { call.give(convdv_memory_number(call.text(0).c_str())); });
  define(vpiSysTask, "$convdv_add_port", [](const Call& call) { convdv_add_port(call.text(0).c_str(), call[1]); });
  define(vpiSysTask, "$convdv_read", [](const Call& call) {
    Chunk data{};
    convdv_read(call[0], call[1], call[2], data.data());
    call.put(3, data);
  });
  define(vpiSysFunc, "$convdv_write", [](const Call& call) {
    call.give(convdv_write(call[0], call[1], call[2], call.chunk(3).data(), call[4], call[5], call[6]));
  });
  define(vpiSysFunc, "$convdv_may_read",
         [](const Call& call) { call.give(convdv_may_read(call[0], call[1], call[2])); });
  define(vpiSysTask, "$convdv_hold",
         [](const Call& call) { convdv_hold(call[0], call[1], call[2], call[3], call.chunk(4).data(), call[5]); });
  define(vpiSysTask, "$convdv_land", [](const Call& call) { convdv_land(call[0], call[1]); });
  define(vpiSysTask, "$convdv_note_read", [](const Call& call) { convdv_note_read(call[0], call[1], call[2]); });
}
