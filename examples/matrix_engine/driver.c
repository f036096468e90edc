/* The matrix engine's driver. engine.h is made from engine.rdl. */
#include <assert.h>

#include "convdv.h"
#include "engine.h"

#define SLOTS 4

struct descriptor {
  uint32_t x, w, y; /* device addresses */
  uint32_t m, n, k;
  uint32_t unused[2];
};

static struct descriptor *ring;
static unsigned head;
static volatile uint32_t slots_in_use;

void engine_init(void) {
  ring = convdv_allocate(SLOTS * sizeof *ring, CONVDV_DEVICE_READS);
  convdv_write_register(ENGINE_RING, convdv_address(ring));
  convdv_write_register(ENGINE_INTERRUPTS, ENGINE_INTERRUPTS_SLOTS_MASK);
}

/* Computes y = x w, where w lies transposed, and returns when y is ready. Several calls may be under way. */
void engine_matmul(const int8_t *x, const int8_t *w, int32_t *y, unsigned m, unsigned n, unsigned k) {
  assert(k % 4 == 0);
  while (slots_in_use & 1u << head % SLOTS) {
    /* Jobs end in any order, so a long one may still have this slot. */
  }
  const unsigned slot = head++ % SLOTS;
  const uint32_t bit = 1u << slot;
  slots_in_use |= bit;

  ring[slot] = (struct descriptor){convdv_address(x), convdv_address(w), convdv_address(y), m, n, k};
  convdv_write_register(ENGINE_HEAD, head & ENGINE_HEAD_COUNT_MASK);

  while (!(convdv_read_register(ENGINE_DONE) & bit)) convdv_wait_for_interrupt();
  convdv_write_register(ENGINE_DONE, bit);
  slots_in_use &= ~bit;
}
