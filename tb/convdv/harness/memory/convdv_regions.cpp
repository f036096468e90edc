// The bytes behind the harness's memory: a table of regions whose NumPy arrays Python owns (regions.py).
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

namespace {

// A shadow entry says of one byte: 0 forbidden, 1 allowed, n >= 2 written in cycle n - 2. The last value is
// the host's.
constexpr uint32_t kForbidden = 0;
constexpr uint64_t kFirstCycle = 2;

struct Region {
  uint64_t base;
  uint64_t size;
  uint8_t* data;
  uint32_t* shadow;  // null if the region is read-only
  uint64_t memory;
  uint64_t tensor_base;  // the bytes around the tensor belong to the region too
  uint64_t tensor_size;
};

// Part of a write that waits for its response.
struct Held {
  uint64_t burst;
  uint32_t memory;
  uint64_t address;
  uint32_t strobes;
  uint8_t data[32];
};

// The one without a name is number 0.
struct Memory {
  std::string name;
  std::vector<uint64_t> last_addresses;  // of its ports
};

std::vector<Memory>& memories() {
  static std::vector<Memory> all(1);
  return all;
}

std::vector<Region> regions;
uint64_t junk_seed;
std::vector<Held> held;
bool checks_reads, allows_any_access;
uint64_t stale_reads, first_stale_address;

// The region that holds all of these bytes, or null. A job has only a few regions.
const Region* find(uint32_t memory, uint64_t address, uint64_t count) {
  for (const Region& region : regions) {
    const uint64_t offset = address - region.base;  // a region may end at 2^64
    if (offset < region.size && count <= region.size - offset && region.memory == memory) return &region;
  }
  return nullptr;
}

uint8_t junk(uint64_t address) {
  uint64_t z = junk_seed + address * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  return ((z ^ (z >> 27)) * 0x94d049bb133111eb) >> 56;
}

bool writable(const Region* region, uint64_t address) {
  return region && region->shadow && region->shadow[address - region->base] != kForbidden;
}

void store_allowed(uint32_t memory, uint64_t address, uint8_t byte) {
  const Region* region = find(memory, address, 1);
  if (writable(region, address)) region->data[address - region->base] = byte;
}

bool overlap(uint64_t one, uint64_t one_size, uint64_t other, uint64_t other_size) {
  return one_size && other_size && (one - other < other_size || other - one < one_size);
}

}  // namespace

// SystemVerilog's bit vectors arrive as 32-bit words, which on a little-endian host are the bytes in lane order.
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

#pragma GCC visibility push(default)
extern "C" {

void convdv_set_regions(const void* table, uint32_t count, uint64_t seed) {
  const Region* first = static_cast<const Region*>(table);
  regions.assign(first, first + count);
  junk_seed = seed;
}

void convdv_set_rules(uint8_t check_reads, uint8_t allow_any_access) {
  checks_reads = check_reads;
  allows_any_access = allow_any_access;
}

uint32_t convdv_memory_number(const char* name) {
  auto& all = memories();
  const auto found = std::find_if(all.begin(), all.end(), [&](const Memory& it) { return it.name == name; });
  if (found != all.end()) return found - all.begin();
  all.push_back({name, {}});
  return all.size() - 1;
}

const char* convdv_memory_name(uint32_t memory) { return memories().at(memory).name.c_str(); }

void convdv_add_port(const char* name, unsigned long long last_address) {
  const uint32_t memory = convdv_memory_number(name);
  memories()[memory].last_addresses.push_back(last_address);
}

// Points `last_addresses` at an entry for each port of the memory, and returns their number.
uint32_t convdv_ports(uint32_t memory, const uint64_t** last_addresses) {
  *last_addresses = memories().at(memory).last_addresses.data();
  return memories()[memory].last_addresses.size();
}

void convdv_read(uint32_t memory, unsigned long long address, uint32_t count, uint32_t* data) {
  uint8_t* out = reinterpret_cast<uint8_t*>(data);
  if (const Region* region = find(memory, address, count)) {
    std::memcpy(out, region->data + (address - region->base), count);
    return;
  }
  for (uint32_t lane = 0; lane < count; ++lane) {
    const uint64_t at = address + lane;
    const Region* region = find(memory, at, 1);
    out[lane] = region ? region->data[at - region->base] : junk(at);
  }
}

int convdv_write(uint32_t memory, unsigned long long address, uint32_t count, const uint32_t* data, uint32_t strobes,
                 unsigned long long cycle, uint8_t store) {
  const uint32_t stamp = std::min<uint64_t>(cycle + kFirstCycle, UINT32_MAX - 1);
  const Region* whole = find(memory, address, count);
  int stray = -1;
  for (uint32_t lane = 0; lane < count; ++lane) {
    if (!(strobes >> lane & 1)) continue;
    const uint64_t at = address + lane;
    const Region* region = whole ? whole : find(memory, at, 1);
    if (writable(region, at)) {
      region->shadow[at - region->base] = stamp;
      if (store) region->data[at - region->base] = reinterpret_cast<const uint8_t*>(data)[lane];
    } else if (stray < 0 && !allows_any_access) {
      stray = lane;
    }
  }
  return stray;
}

uint8_t convdv_may_read(uint32_t memory, unsigned long long address, uint32_t count) {
  if (!checks_reads || allows_any_access) return true;
  return std::any_of(regions.begin(), regions.end(), [&](const Region& it) {
    return it.memory == memory && overlap(address, count, it.tensor_base, it.tensor_size);
  });
}

void convdv_hold(unsigned long long burst, uint32_t memory, unsigned long long address, uint32_t count,
                 const uint32_t* data, uint32_t strobes) {
  held.push_back({burst, memory, address, strobes, {}});
  std::memcpy(held.back().data, data, count);
}

void convdv_land(unsigned long long burst, uint8_t store) {
  for (const Held& part : held) {
    if (!store || part.burst != burst) continue;
    for (uint32_t lane = 0; lane < sizeof part.data; ++lane) {
      if (part.strobes >> lane & 1) store_allowed(part.memory, part.address + lane, part.data[lane]);
    }
  }
  held.erase(std::remove_if(held.begin(), held.end(), [&](const Held& it) { return it.burst == burst; }), held.end());
}

void convdv_note_read(uint32_t memory, unsigned long long address, uint32_t count) {
  for (const Held& part : held) {
    if (part.memory != memory || !overlap(address, count, part.address, sizeof part.data)) continue;
    for (uint32_t lane = 0; lane < sizeof part.data; ++lane) {
      if (!(part.strobes >> lane & 1) || part.address + lane - address >= count) continue;
      if (stale_reads++ == 0) first_stale_address = part.address + lane;
      return;
    }
  }
}

// How many beats have got old data since the last call, and where the first did.
uint64_t convdv_take_stale_reads(uint64_t* address) {
  *address = first_stale_address;
  return std::exchange(stale_reads, 0);
}

// For the Python memory: stores the allowed bytes. The access monitor reports the others.
void convdv_store(uint64_t address, uint32_t count, const uint8_t* data) {
  for (uint32_t lane = 0; lane < count; ++lane) store_allowed(0, address + lane, data[lane]);
}

}  // extern "C"
#pragma GCC visibility pop
