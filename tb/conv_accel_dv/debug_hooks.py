"""The inside of conv_accel, for the debugger: its stages' signals and handshakes, and its probes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from convdv import Case, DebugHooks, Failure, Finding, Handshake
from convdv_golden import element_offset, pack

from .boundaries import ENGINE, Probed, Seen, Wanted, findings
from .launch import EngineOp, Launch
from .lookup import Focus, Image, find_focus
from .plan import plan
from .plan_conv import partial_sums

_STORE = f"{ENGINE}.u_store"
_NO_FOCUS = Focus(*[0xFFFF_FFFF] * 4)
_STAGES_BY_SCOPE = {
    "_loader": "transposer",
    "u_arbiter": "transposer",
    "u_feed": "operand feed",
    "u_array": "array",
    "u_depthwise": "depthwise",
    "u_pool": "pooling",
    "u_epilogue": "epilogue",
    "u_fetch": "epilogue",
    "u_channels": "epilogue",
    "u_store": "store",
}


def _below(scope: str, names: str) -> list[str]:
    return [f"{scope}.{name}" for name in names.split()]


def _axi(names: str) -> list[str]:
    return [f"m_axi_{name}" for name in names.split()]


def _loader(side: str) -> list[str]:
    return _below(
        f"{ENGINE}.u_{side}_loader", "gathered_fire beat_addr writing_q piece_q.line piece_q.depth beat_q filled_o"
    )


class ConvAccelDebugHooks(DebugHooks):
    probe_sources = (Path(__file__).with_name("conv_accel_probes.sv"),)
    hidden_scopes = ("u_device", "u_engine")
    writing_stage = "store"
    signals: ClassVar = {
        "control": ["clk_i", "u_harness.u_job.cycle", *_below("u_device", "start busy irq_o")],
        "AXI read": _axi("arvalid_o arready_i araddr_o arlen_o rvalid_i rready_o rid_i rdata_i"),
        "transposer": [*_loader("row"), *_loader("col")],
        "operand feed": [
            *_below(ENGINE, "read step_valid row_terms.[0].value col_terms.[0].value"),
            *_below(f"{ENGINE}.u_feed", "tile.row tile.col u_sequencer.depth_left_q"),
        ],
        "array": _below(ENGINE, "array_ready array_tile_valid tile_take u_array.gen_row[0].gen_col[0].u_pe.sum_q"),
        "pooling": _below(ENGINE, "pool_ready pool_tile_valid u_pool.collect u_pool.missing"),
        "depthwise": _below(ENGINE, "depthwise_ready depthwise_tile_valid u_depthwise.col_q u_feed.u_windows.tap_q"),
        "epilogue": _below(_STORE, "fetched_valid fetched.[0].data finished_valid finished_ready finished_data.[0]"),
        "store": [
            *_below(_STORE, "drained_valid drained_ready drained.[0].addr beat_push beat_ready"),
            *_axi("awvalid_o awready_i awaddr_o awlen_o wvalid_o wready_i wdata_o wstrb_o wlast_o bvalid_i"),
        ],
    }
    handshakes = (
        *(
            Handshake(
                "transposer",
                f"{side} gather to loader",
                *_below(f"{ENGINE}.u_{side}_loader", "gathered_valid gathered_ready"),
            )
            for side in ("row", "col")
        ),
        *(
            Handshake(
                "transposer",
                f"{side} piece queue to transposer",
                *_below(f"{ENGINE}.u_{side}_loader", "queued_valid take"),
            )
            for side in ("row", "col")
        ),
        Handshake("operand feed", "sequencer to buffers", *_below(f"{ENGINE}.u_feed.u_sequencer", "active step_o")),
        Handshake("array", "feed to array", *_below(f"{ENGINE}.u_array", "valid_i ready_o")),
        Handshake("pooling", "feed to pooling lanes", *_below(f"{ENGINE}.u_pool", "valid_i ready_o")),
        Handshake("depthwise", "feed to depthwise unit", *_below(f"{ENGINE}.u_depthwise", "valid_i ready_o")),
        Handshake("operand feed", "windows to buffers", *_below(f"{ENGINE}.u_feed.u_windows", "active_q step_o")),
        Handshake("store", "tile to drain", *_below(_STORE, "tile_valid_i tile_take_o")),
        Handshake("epilogue", "drain to prior fetch", *_below(_STORE, "drained_valid drained_ready")),
        Handshake("epilogue", "prior fetch to channel ring", *_below(_STORE, "fetched_valid fetched_ready")),
        Handshake("epilogue", "channel ring to epilogue", *_below(_STORE, "joined_valid joined_ready")),
        Handshake("store", "epilogue to beat packer", *_below(_STORE, "finished_valid finished_ready")),
        Handshake("store", "beat queue to AXI W", *_below(f"{_STORE}.u_writer", "beats_valid w_valid_o")),
    )
    states: ClassVar = {
        "control": _below("u_device.u_control", "state_q busy_o aborting_o reads_idle_i writes_idle_i"),
        "read return": _below(f"{ENGINE}.u_return", "owed_q held_q id_q"),
        **{
            f"{side} loader": _below(
                f"{ENGINE}.u_{side}_loader", "gathered_valid mid_slot_q claimed_q filled_o u_client.open_q"
            )
            for side in ("row", "col")
        },
        "operand feed": _below(f"{ENGINE}.u_feed.u_sequencer", "active available ready_i depth_left_q"),
        "array": _below(f"{ENGINE}.u_array", "valid_i u_slots.claimed_q tile_valid_o"),
        "depthwise": _below(f"{ENGINE}.u_depthwise", "valid_i claimed_q full_q"),
        "pooling": _below(f"{ENGINE}.u_pool", "valid_i finished_q missing indexes_valid tile_valid_o"),
        "drain": _below(f"{_STORE}.u_drain", "busy_q rows_valid cols_valid valid_o"),
        "epilogue": _below(_STORE, "fetched_valid u_fetch.u_client.open_q u_epilogue.valid_q"),
        "channel ring": _below(f"{_STORE}.u_channels", "claimed_q filled_q available u_fetch.pending_q"),
        "store": _below(_STORE, "u_packer.open_q u_packer.flushing_q u_writer.unsent_q u_writer.unanswered_q"),
    }
    queues: ClassVar = {
        name: f"{ENGINE}.{instance}.held_q"
        for name, instance in {
            "row pieces": "u_row_loader.u_pieces",
            "row beats": "u_row_loader.u_client.u_beats",
            "col pieces": "u_col_loader.u_pieces",
            "col beats": "u_col_loader.u_client.u_beats",
            "prior visits": "u_store.u_fetch.u_visits",
            "prior beats": "u_store.u_fetch.u_client.u_beats",
            "channel visits": "u_store.u_channels.u_fetch.u_visits",
            "write bursts": "u_store.u_writer.u_bursts",
            "write beats": "u_store.u_writer.u_beats",
        }.items()
    }

    def __init__(self, device: Any) -> None:
        self._device = device

    def stage_of(self, scope: str) -> str | None:
        return next((stage for part, stage in _STAGES_BY_SCOPE.items() if part in scope), None)

    def probe(self, case: Case, failure: Failure, run: Callable[[Sequence[str]], None], work: Path) -> Finding | None:
        if not failure.element:
            return None
        device, index = self._device, failure.element[1]
        launches = list(plan(case.job, case.conditions.addresses, device.geometry))
        foci = [_focus(launch, case, index) for launch in launches]
        (work / "focus.txt").write_text("".join("{:x} {:x} {:x} {:x}\n".format(*focus) for focus in foci))
        run(["+probe_focus=focus.txt"])

        seen: defaultdict[int, defaultdict[str, list[Seen]]] = defaultdict(lambda: defaultdict(list))
        for boundary, *numbers in map(str.split, (work / "probes.log").read_text().splitlines()):
            cycle, launch_number, *rest = map(int, numbers)
            seen[launch_number][boundary].append(Seen(cycle, *rest))

        image, last = Image(case, device), None
        for number, (launch, focus) in enumerate(zip(launches, foci, strict=True)):
            if focus != _NO_FOCUS:
                probed = Probed(launch, focus, seen[number], device.geometry)
                if found := next(findings(probed, image, _wanted(device, case, launch, focus, index)), None):
                    return found
                for last in seen[number]["finished"]:
                    image.write(focus.address, last.value, launch.result.view.dtype)
        if last is None:
            return Finding("store", "no tile with the element reaches the drain", failure.cycle)
        text = f"the value is right when it leaves the epilogue at cycle {last.cycle:,}, and wrong in memory"
        return Finding("store", text, last.cycle if failure.cycle is None else failure.cycle, "m_axi_wdata_o")


def _focus(launch: Launch, case: Case, index: tuple[int, ...]) -> Focus:
    """A launch writes the element itself, one part's sum for it, or neither."""
    job, addresses = case.job, case.conditions.addresses
    places = [addresses["out"] + element_offset(job.result, index)]
    if partial := partial_sums(job):
        first = addresses["workspace"] + element_offset(partial, index)
        places += range(first, first + len(job.parts) * partial.nbytes, partial.nbytes)
    if launch.op is EngineOp.PACK:  # its elements are whole words
        places = [places[0] & ~3]
    return next(filter(None, (find_focus(launch, place) for place in places)), _NO_FOCUS)


def _wanted(device: Any, case: Case, launch: Launch, focus: Focus, index: tuple[int, ...]) -> Wanted:
    channel = {name: values[index[1] :][:1] for name, values in case.inputs.items() if values.ndim == 1}
    if launch.op is EngineOp.MATMUL:
        return Wanted(0, channel, None)
    golden, memory = device.reference(case.job, case.inputs), np.zeros(case.job.result.nbytes, np.uint8)
    pack(golden["out"], case.job.result, memory)
    stored = memory[focus.address - case.conditions.addresses["out"] :][: launch.result.view.dtype.size]
    return Wanted(
        int.from_bytes(stored.tobytes(), "little"), channel, int(golden["mask"][index]) if "mask" in golden else None
    )
