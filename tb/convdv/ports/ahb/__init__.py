"""An AHB-Lite port of the device, for its registers."""

from pathlib import Path

from convdv.ports.naming import Naming, named_as_roles
from convdv.ports.registers.queued import QUEUE_HDL, SHARED_BUS, QueuedPort
from convdv.ports.wiring import Wiring

_PRIVILEGED_DATA = 0b0011  # what the standard advises for HPROT


class AhbPort(QueuedPort):
    """AHB-Lite registers. Its name gives a manager, as that of an `ApbPort` does.

    Args:
        prefix: What the names of its signals share.
        start_address: The register whose write starts a launch. Cycles count from there.
        start_mask: If it is given, the write starts a launch only if it sets one of these bits.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by their names in the standard, for those that the prefix does not find.
    """

    naming = Naming(
        "AHB-Lite registers",
        inputs=named_as_roles("htrans hwrite haddr hsize hburst hprot hmastlock hwdata hwstrb")
        | {"hsel": "hsel|hselx", "hready": "hready|hreadyin"},
        outputs=named_as_roles("hrdata hresp") | {"hreadyout": "hreadyout|hready|hreadyresp"},
        needs=["htrans hwrite haddr hwdata"],
    )
    hdl = (QUEUE_HDL, Path(__file__).with_name("convdv_ahb_host.sv"))
    module = "convdv_ahb_host"
    title = "AHB"
    has_strobes = False
    address_roles = ("haddr",)
    data_roles = ("hwdata", "hrdata")
    behaviours = (*QueuedPort.behaviours, SHARED_BUS)

    def parameters(self, wiring: Wiring) -> dict[str, object]:
        return {"IsShared": f"1'b{wiring.has('hsel') and wiring.has('hready'):d}"}

    def connections(self, wiring: Wiring, address_bits: int, word_bytes: int) -> dict[str, str]:
        to_device = {"hsel": 1, "htrans": 2, "hwrite": 1, "haddr": address_bits, "hsize": 3, "hready": 1}
        to_device |= {"hwdata": 8 * word_bytes, "hwstrb": word_bytes}
        wiring.assign("hprot", f"{wiring.width('hprot')}'d{_PRIVILEGED_DATA}")
        return {
            **{f"{role}_o": wiring.drive(role, bits) for role, bits in to_device.items()},
            "hreadyout_i": wiring.read("hreadyout", absent="1'b1"),
            "hresp_i": "|" + wiring.read("hresp", 2, absent="2'b0"),  # the full AHB's has two bits
            "hrdata_i": wiring.read("hrdata", 8 * word_bytes),
        }
