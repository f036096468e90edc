"""Builds a pyuvm register model from a table. It has one flat map: pyuvm 5 cannot work out addresses in nested ones."""

from collections.abc import Mapping, Sequence

from pyuvm import uvm_endianness_e, uvm_reg, uvm_reg_block, uvm_reg_field

# A register's address, and each field's name, width, position, access, whether it is volatile, and reset value.
RegisterTable = Mapping[str, tuple[int, Sequence[tuple[str, int, int, str, bool, int]]]]


def register_model(table: RegisterTable) -> uvm_reg_block:
    model = uvm_reg_block("registers")
    bus = model.create_map("bus", 0, 4, uvm_endianness_e.UVM_LITTLE_ENDIAN)
    model.set_default_map(bus)
    for path, (address, fields) in table.items():
        register = uvm_reg(path, 32)
        register.configure(model, None, "")
        for name, *description in fields:
            uvm_reg_field(name).configure(register, *description, True, True, False)
        bus.add_reg(register, address, "RW")
    model.lock_model()
    model.reset()
    return model
