// The bytes behind the harness's memory: a table of regions whose NumPy arrays Python owns (uvm/regions.py).
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace {

// A shadow entry says of one byte: 0 forbidden, 1 allowed, n >= 2 written in cycle n - 2.
constexpr uint32_t kForbidden = 0;
constexpr uint64_t kFirstCycle = 2;

struct Region {
  uint64_t base;
  uint64_t size;
  uint8_t* data;
  uint32_t* shadow;  // null if the region is read-only
};

std::vector<Region> regions;
uint64_t junk_seed;

// The region that holds all of these bytes, or null. A job has only a few regions.
const Region* find(uint64_t address, uint64_t count) {
  for (const Region& region : regions) {
    if (address >= region.base && address + count <= region.base + region.size) return &region;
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

void convdv_read(uint32_t address, uint32_t count, uint32_t lane, uint32_t* data) {
  uint8_t* out = reinterpret_cast<uint8_t*>(data) + lane;
  if (const Region* region = find(address, count)) {
    std::memcpy(out, region->data + (address - region->base), count);
    return;
  }
  for (uint64_t at = address; at < uint64_t{address} + count; ++at) {
    const Region* region = find(at, 1);
    *out++ = region ? region->data[at - region->base] : junk(at);
  }
}

int convdv_write(uint32_t address, uint32_t lanes, const uint32_t* data, const uint32_t* strobes,
                 unsigned long long cycle, uint8_t store) {
  const uint32_t stamp = std::min<uint64_t>(cycle + kFirstCycle, UINT32_MAX);
  const Region* whole = find(address, lanes);
  int stray = -1;
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    if (!(strobes[lane / 32] >> lane % 32 & 1)) continue;
    const uint64_t at = uint64_t{address} + lane;
    const Region* region = whole ? whole : find(at, 1);
    if (writable(region, at)) {
      region->shadow[at - region->base] = stamp;
      if (store) region->data[at - region->base] = reinterpret_cast<const uint8_t*>(data)[lane];
    } else if (stray < 0) {
      stray = lane;
    }
  }
  return stray;
}

// For the Python memory: stores the allowed bytes. The write monitor reports the others.
void convdv_store(uint32_t address, uint32_t count, const uint8_t* data) {
  for (uint64_t at = address; at < uint64_t{address} + count; ++at) {
    const Region* region = find(at, 1);
    if (writable(region, at)) region->data[at - region->base] = data[at - address];
  }
}

}  // extern "C"
#pragma GCC visibility pop
