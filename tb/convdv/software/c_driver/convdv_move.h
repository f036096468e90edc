// Carries out, in the processor's place, an instruction that has faulted on a memory-mapped register.
//
// The compiler's hooks cannot do that: they do not give a store's value, and an access to an address that has just been
// checked gets none. Without optimisation, an integer goes through a pointer only by one of the moves below.
#ifndef CONVDV_MOVE_H
#define CONVDV_MOVE_H

#include <ucontext.h>

#include <cstdint>

namespace {

#ifdef __x86_64__

// Says what an opcode does.
struct Move {
  bool is_store;
  int bytes;  // in memory; 0 if it is no move
  int register_bytes;
  bool is_signed = false;
};

// `operand_bytes` is what the prefixes say. An opcode that follows 0x0f has 0xf00 added.
Move move_of(int opcode, int operand_bytes) {
  const int bytes = opcode & 1 ? operand_bytes : 1;
  switch (opcode) {
    case 0x88: case 0x89: case 0xa2: case 0xa3: case 0xc6: case 0xc7: return {true, bytes, bytes};
    case 0x8a: case 0x8b: case 0xa0: case 0xa1: return {false, bytes, bytes};
    case 0xfb6: case 0xfb7: return {false, 1 + (opcode & 1), operand_bytes};
    case 0xfbe: case 0xfbf: return {false, 1 + (opcode & 1), operand_bytes, true};
    case 0x63: return {false, 4, operand_bytes, true};
    default: return {};
  }
}

// Returns the length of a ModRM byte, with the SIB byte and the displacement that it calls for.
int address_length(const uint8_t* modrm) {
  const int mode = *modrm >> 6;
  const bool has_sib = (*modrm & 7) == 4;
  const int base = (has_sib ? modrm[1] : *modrm) & 7;
  return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

uint64_t number_at(const void* from, int bytes, bool is_signed = false) {
  uint64_t value = 0;
  for (int i = 0; i < bytes; ++i) value |= uint64_t{static_cast<const uint8_t*>(from)[i]} << 8 * i;
  const int unused_bits = 64 - 8 * bytes;
  return is_signed ? static_cast<int64_t>(value << unused_bits) >> unused_bits : value;
}

// Calls `load(bytes)` or `store(bytes, value)`, and steps over the instruction. Returns false if it is no plain move.
template <typename Load, typename Store>
bool carry_out_move(ucontext_t& context, uintptr_t address, Load load, Store store) {
  constexpr int kRegisters[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  greg_t* const registers = context.uc_mcontext.gregs;
  const uint8_t* next = reinterpret_cast<const uint8_t*>(registers[REG_RIP]);
  if (reinterpret_cast<uintptr_t>(next) == address) return false;  // a jump, so there is nothing to read

  const bool is_short = *next == 0x66;
  next += is_short;
  const int rex = (*next & 0xf0) == 0x40 ? *next++ : 0;
  int opcode = *next++;
  if (opcode == 0x0f) opcode = 0xf00 + *next++;
  const Move move = move_of(opcode, rex & 8 ? 8 : is_short ? 2 : 4);
  if (!move.bytes) return false;

  const bool is_absolute = (opcode & ~3) == 0xa0;  // it moves RAX, and a whole address follows
  const int number = is_absolute ? 0 : (*next >> 3 & 7) + (rex & 4 ? 8 : 0);
  next += is_absolute ? 8 : address_length(next);
  const bool is_high_byte = move.register_bytes == 1 && !rex && number >= 4;  // AH to BH
  uint8_t* const operand = reinterpret_cast<uint8_t*>(&registers[kRegisters[number - 4 * is_high_byte]]) + is_high_byte;

  if (opcode == 0xc6 || opcode == 0xc7) {
    const int constant_bytes = move.bytes == 8 ? 4 : move.bytes;
    store(move.bytes, number_at(next, constant_bytes, move.bytes == 8));
    next += constant_bytes;
  } else if (move.is_store) {
    store(move.bytes, number_at(operand, move.bytes));
  } else {
    const uint64_t loaded = load(move.bytes);
    const uint64_t value = number_at(&loaded, move.bytes, move.is_signed);
    const int written = move.register_bytes == 4 ? 8 : move.register_bytes;  // a write of 32 bits clears the rest
    for (int i = 0; i < written; ++i) operand[i] = i < move.register_bytes ? value >> 8 * i : 0;
  }
  registers[REG_RIP] = reinterpret_cast<greg_t>(next);
  return true;
}

#else

template <typename Load, typename Store>
bool carry_out_move(ucontext_t&, uintptr_t, Load, Store) {
  return false;
}

#endif

}  // namespace

#endif
