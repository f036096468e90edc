/* All that a driver in C or C++ needs of convdv. */
#ifndef CONVDV_H
#define CONVDV_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Registers have 32 bits, and their addresses count bytes. */
uint32_t convdv_read_register(uint64_t address);
void convdv_write_register(uint64_t address, uint32_t value);

/* Sleeps until the device's InterruptPin or DonePin says so. With several jobs in flight, it may be for another. */
void convdv_wait_for_interrupt(void);

/* Lets so many cycles of the main clock pass. */
void convdv_wait_cycles(uint64_t cycles);

enum convdv_access { CONVDV_DEVICE_READS, CONVDV_DEVICE_READS_AND_WRITES };

/* Returns device memory for plain loads and stores, full of noise, at a device address that is a multiple of 64.
   It lasts until it is freed, or until a reset. */
void *convdv_allocate(size_t size, enum convdv_access access);
void convdv_free(const volatile void *buffer);

/* These turn a pointer into a buffer or a tensor into the address at which the device finds it, and back. */
uint64_t convdv_address(const volatile void *pointer);
void *convdv_pointer(uint64_t address);

#ifdef __cplusplus
}
#endif

#endif
