"""A generated register model with all its registers in one map. pyuvm 5 cannot work out addresses in nested maps."""

from collections.abc import Iterator

from pyuvm import uvm_endianness_e, uvm_hier_e, uvm_reg, uvm_reg_block, uvm_reg_field, uvm_reg_map

_OWN = uvm_hier_e.UVM_NO_HIER


def flattened(nested: uvm_reg_block) -> uvm_reg_block:
    """Each register is named by its path in `nested`, such as `schedule.rows`."""
    nested.build()
    flat = uvm_reg_block("registers")
    bus = flat.create_map("bus", 0, 4, uvm_endianness_e.UVM_LITTLE_ENDIAN)
    flat.set_default_map(bus)
    for address, source in _registers(nested.get_default_map(), 0):
        register = uvm_reg(source.get_full_name().partition(".")[2], source.get_n_bits())
        register.configure(flat, None, "")
        for field in source.get_fields():
            shape = (field.get_n_bits(), field.get_lsb_pos(), field.get_access(), field.is_volatile())
            uvm_reg_field(field.get_name()).configure(register, *shape, field.get_reset(), True, True, False)
        bus.add_reg(register, address, "RW")
    flat.lock_model()
    flat.reset()
    return flat


def _registers(bus: uvm_reg_map, base: int) -> Iterator[tuple[int, uvm_reg]]:
    for register in bus.get_registers(_OWN):
        yield base + bus._regs_info[register].offset, register  # get_offset wants a locked model
    for inner in bus.get_submaps(_OWN):
        yield from _registers(inner, base + bus.get_submap_offset(inner))
