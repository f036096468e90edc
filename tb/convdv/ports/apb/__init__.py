"""An APB port of the device, for its registers."""

from pathlib import Path
from typing import ClassVar

from convdv.ports.base import Behaviour, Bench
from convdv.ports.naming import Naming, named_as_roles
from convdv.ports.registers import REGISTER_BITS, RegisterPort
from convdv.ports.wiring import Wiring


class ApbPort(RegisterPort):
    """APB registers. In the simulator its name gives a manager with `read_dword`, `write_dword`, `read` and `write`.

    Args:
        prefix: What the names of its signals share. Plain `psel`, `paddr` and so on need none.
        start_address: The register whose write starts a launch. Cycles count from there.
        start_mask: If it is given, the write starts a launch only if it sets one of these bits.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by their names in the standard, for those that the prefix does not find.
    """

    naming = Naming(
        "APB registers",
        inputs=named_as_roles("penable pwrite paddr pwdata pstrb pprot") | {"psel": "psel|pselx"},
        outputs=named_as_roles("prdata pready") | {"pslverr": "pslverr|pslverror|perr"},
        needs=["psel penable pwrite paddr pwdata"],
    )
    hdl = (Path(__file__).with_name("convdv_apb_host.sv"),)
    address_roles = ("paddr",)
    data_roles = ("pwdata", "prdata")
    behaviours = (
        Behaviour("shared_apb", "transfers to other completers on APB", chance=0.5),
        Behaviour("back_to_back_apb", "APB transfers back to back", chance=0.5),
    )
    checks: ClassVar = {
        **RegisterPort.checks,
        "shared_apb": "transfers to other APB completers",
        "back_to_back_apb": "APB transfers back to back",
    }

    def connect(self, wiring: Wiring) -> None:
        address_bits = self.address_bits(wiring)
        to_device = {"psel": 1, "penable": 1, "pwrite": 1, "paddr": address_bits, "pwdata": REGISTER_BITS, "pstrb": 4}
        pins = {f"{role}_o": wiring.drive(role, bits) for role, bits in to_device.items()}
        pins["prdata_i"] = wiring.read("prdata", REGISTER_BITS)
        pins["pready_i"] = wiring.read("pready", absent="1'b1")
        pins["pslverr_i"] = wiring.read("pslverr")
        wiring.instance("convdv_apb_host", {"AddrBits": address_bits}, pins)

        host = wiring.name
        wrote = f"{host}.psel_o && {host}.penable_o && {host}.pwrite_o && {host}.pready_i"
        self.watch_for_start(wiring, wrote, f"{host}.paddr_o", f"{host}.pwdata_o", f"{host}.pstrb_o")

    def attach(self, name: str, bench: Bench) -> object:
        return bench.harness.apb_master(bench.dut[f"u_{name}"])
