"""Proves the RTL's own assertions, and those of the wrappers here, for every cycle."""

from collections.abc import Iterator
from pathlib import Path

from conv_accel_dv.configs import CONFIGS
from conv_accel_dv.coverage import COUNTERS
from convdv import ProtocolProof

_HERE = Path(__file__).parent
_COMMON = ("common/conv_pkg.sv", "common/handshake_check.sv", "common/sram.sv", "common/fifo.sv")
_ANY_ENTRY = _HERE / "any_entry.sv"
_MARKS = _HERE / "queue_marks.sv"
_READS = ("memory/read_client.sv", "memory/read_arbiter.sv", "memory/read_return.sv", _ANY_ENTRY, _HERE / "reads.sv")
_LOADER = (
    "common/clock_gate.sv",
    "common/walker.sv",
    "memory/slot_loop.sv",
    "memory/gather.sv",
    "transpose/transposer.sv",
    "memory/operand_buffer.sv",
    "memory/read_client.sv",
    "memory/operand_loader.sv",
)
# What a FIFO promises, and what it needs of its users.
_FIFO_KEEPS = ("keeps_its_order", "offers_what_it_holds", "offers_its_room")
_FIFO_NEEDS = ("never_overflows", "never_underflows")
_STABLE = "holds_while_stalled"
_READ_CLIENTS = 4
_DEEPEST_FULL_FIFO = 16  # a deeper one is proved with narrow entries, and takes too many cycles to fill


def _in(instance: str, *names: str) -> tuple[str, ...]:
    """Return the paths of properties in an instance. Each wrapper calls the module under proof `u`."""
    return tuple(f"{instance}.{name}" for name in names)


def _fifo(depth: int) -> ProtocolProof:
    is_shallow = depth <= _DEEPEST_FULL_FIFO
    return ProtocolProof(
        f"fifo_{depth}",
        "fifo_proof",
        (*_COMMON, _ANY_ENTRY, _HERE / "fifo.sv"),
        parameters={"Depth": depth, "Width": 8 if is_shallow else 2},
        asserts=(*_in("u", *_FIFO_KEEPS), "u_any.leaves_in_turn_unchanged"),
        assumes=_in("u", *_FIFO_NEEDS),
        covers=("u_any.leaves", "u.fills_up") if is_shallow else ("u_any.leaves",),
        quick=depth == 4,
    )


def _bus(config: str) -> Iterator[ProtocolProof]:
    """Yield the proofs of the write port and of a read client, in a configuration."""
    geometry = CONFIGS[config]
    parameters = {"BusBytes": geometry.bus_bytes, "BurstBeats": geometry.burst_beats}
    yield ProtocolProof(
        f"axi_writes_{config}",
        "writes_proof",
        (*_COMMON, "store/burst_writer.sv", _ANY_ENTRY, _MARKS, _HERE / "writes.sv"),
        parameters=parameters,
        asserts=(
            *_in("u", "burst_is_legal", "address_is_of_its_beats", "last_ends_the_burst"),
            *_in("u", "response_is_owed", "answers_follow_data", f"u_aw_check.{_STABLE}", f"u_w_check.{_STABLE}"),
            *_in("u.u_bursts", *_FIFO_KEEPS, *_FIFO_NEEDS),
            *_in("u.u_beats", *_FIFO_KEEPS, *_FIFO_NEEDS),
            "joins_only_what_continues",
            "idle_when_all_is_answered",
            "u_any.leaves_in_turn_unchanged",
            "data_waits_for_nothing",
            "address_waits_for_nothing",
        ),
        assumes=_in("u", "pushes_when_ready", "beats_are_consecutive", "response_follows_its_burst"),
        covers=("u.splits_at_4k", "u.longest_burst", "data_before_address", "is_answered", "u_any.leaves"),
    )
    yield ProtocolProof(
        f"axi_read_bursts_{config}",
        "client_proof",
        (*_COMMON, *_READS),
        parameters=parameters,
        asserts=(
            *_in("u", "burst_is_legal", f"u_burst_check.{_STABLE}"),
            *_in("u.u_beats", *_FIFO_KEEPS, "never_overflows"),
            "asks_for_no_more",
            "asks_for_each_beat",
            "keeps_nothing_back",
            "u_any.leaves_in_turn_unchanged",
        ),
        assumes=_in("u", "requests_a_beat_when_ready", "u_beats.never_underflows"),
        covers=("u.splits_at_4k", "longest_burst", "u_any.leaves"),
        quick=config == "tiny",
    )


def _ring(words: int) -> ProtocolProof:
    """Return the proof of an operand buffer's ring of slots, with so many words."""
    return ProtocolProof(
        f"buffer_ring_{words}",
        "ring_proof",
        (*_COMMON, *_LOADER, _MARKS, _HERE / "ring.sv"),
        parameters={"Words": words},
        black_boxes=("gather", "transposer", "operand_buffer"),
        asserts=(
            *_in("u", "ring_never_overruns", "uses_only_filled_slots"),
            *_in("u.u_pieces", *_FIFO_KEEPS, *_FIFO_NEEDS),
            *_in("u.u_client.u_beats", *_FIFO_KEEPS, *_FIFO_NEEDS),
            "writes_slots_in_rotation",
            "offers_just_the_written_slots",
        ),
        assumes=_in("u", "starts_at_rest", "works_in_a_launch", "slot_size_holds", "feed_waits_for_a_slot"),
        # These depend on the addresses and the pieces that the gather unit makes.
        skips=_in("u", "every_byte_has_its_own_bank", "u_client.requests_a_beat_when_ready", "u_client.burst_is_legal"),
        covers=("u.ring_is_full", "wraps", "frees"),
    )


_CURSOR = ProtocolProof(
    "buffer_cursor",
    "cursor_proof",
    ("common/conv_pkg.sv", "array/slot_cursor.sv", _HERE / "cursor.sv"),
    parameters={"Words": CONFIGS["tiny"].col_words},
    reset="start_i",
    reset_level=1,
    asserts=("reads_slots_in_rotation", "offers_only_filled_slots", "frees_a_slot_as_it_leaves"),
    covers=("rewinds_over_the_end",),
)
_LAUNCH = ProtocolProof(
    "launch_control",
    "launch_proof",
    ("common/conv_pkg.sv", "control/launch_control.sv", _HERE / "launch.sv"),
    asserts=(
        "u.ends_with_an_idle_bus",
        "busy_from_request_to_done",
        "captures_only_when_idle",
        "decodes_after_capture",
        "starts_only_what_is_legal",
        "aborts_until_done",
        "done_as_soon_as_all_has_ended",
        *(f"gen_counter[{counter}].counts_from_capture" for counter in range(len(COUNTERS))),
    ),
    assumes=_in("u", "flushes_only_in_a_launch", "bus_rests_between_runs", "reads_end_before_writes"),
    covers=(*_in("u", "aborts_a_busy_bus", "refuses_a_launch", "ignores_a_start"), "completes"),
    quick=True,
)
_ARBITER = ProtocolProof(
    "axi_read_arbiter",
    "arbiter_proof",
    (*_COMMON, *_READS),
    asserts=(
        f"u.u_burst_check.{_STABLE}",
        "grants_one_when_free",
        "offers_only_what_was_granted",
        *(
            f"gen_client[{client}].{name}"
            for client in range(_READ_CLIENTS)
            for name in ("passes_on_its_burst", "waits_three_turns_at_most")
        ),
    ),
    covers=("u.all_clients_compete",),
    quick=True,
)
_RETURN = ProtocolProof(
    "axi_read_return",
    "return_proof",
    (*_COMMON, *_READS),
    parameters={"BusBytes": CONFIGS["default"].bus_bytes},
    asserts=("delivers_each_beat", "ready_unless_a_beat_waits", "idle_when_nothing_is_owed"),
    assumes=_in("u", "beat_was_asked_for", "owed_bursts_fit"),
    skips=("u.addends_have_room",),  # a rule of the store's queue, and not needed here
    covers=("a_beat_waits",),
    quick=True,
)

PROTOCOLS = (
    _ring(CONFIGS["tiny"].col_words),
    _ring(CONFIGS["tiny"].row_words),
    *_bus("default"),
    *_bus("tiny"),
    _CURSOR,
    _ARBITER,
    _RETURN,
    _LAUNCH,
    *map(_fifo, (4, 8, 16, 32, 64, 128)),
)
