"""Lists the signals of conv_accel that the debugger shows, by the stage that they belong to."""

DEVICE = "u_device"
ENGINE = f"{DEVICE}.u_engine"
STORE = f"{ENGINE}.u_store"
_ROW_LOADER = f"{ENGINE}.u_row_loader"
_COL_LOADER = f"{ENGINE}.u_col_loader"
_FEED = f"{ENGINE}.u_feed"
_ARRAY = f"{ENGINE}.u_array"
_POOL = f"{ENGINE}.u_pool"
_DEPTHWISE = f"{ENGINE}.u_depthwise"


def _below(scope: str, names: str) -> list[str]:
    """Return the paths of signals in one scope. Spaces part their names."""
    return [f"{scope}.{name}" for name in names.split()]


def _axi(names: str) -> list[str]:
    return [f"m_axi_{name}" for name in names.split()]


# The first of these that is part of a scope gives its stage.
STAGES_BY_SCOPE = {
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

_LOADER_SIGNALS = "gathered_fire beat_addr writing_q piece_q.line piece_q.depth beat_q filled_o"
SIGNALS = {
    "control": ["clk_i", "u_harness.u_job.cycle", *_below(DEVICE, "start busy irq_o")],
    "AXI read": _axi("arvalid_o arready_i araddr_o arlen_o rvalid_i rready_o rid_i rdata_i"),
    "transposer": [*_below(_ROW_LOADER, _LOADER_SIGNALS), *_below(_COL_LOADER, _LOADER_SIGNALS)],
    "operand feed": [
        *_below(ENGINE, "read step_valid row_terms.[0].value col_terms.[0].value"),
        *_below(_FEED, "tile.row tile.col u_sequencer.depth_left_q"),
    ],
    "array": _below(ENGINE, "array_ready array_tile_valid tile_take u_array.gen_row[0].gen_col[0].u_pe.sum_q"),
    "pooling": _below(ENGINE, "pool_ready pool_tile_valid u_pool.collect u_pool.missing"),
    "depthwise": _below(ENGINE, "depthwise_ready depthwise_tile_valid u_depthwise.col_q u_feed.u_windows.tap_q"),
    "epilogue": _below(STORE, "fetched_valid fetched.[0].data finished_valid finished_ready finished_data.[0]"),
    "store": [
        *_below(STORE, "drained_valid drained_ready drained.[0].addr beat_push beat_ready"),
        *_axi("awvalid_o awready_i awaddr_o awlen_o wvalid_o wready_i wdata_o wstrb_o wlast_o bvalid_i"),
    ],
}

_LOADER_STATE = "gathered_valid mid_slot_q claimed_q filled_o u_client.open_q"
STATES = {
    "control": _below(f"{DEVICE}.u_control", "state_q busy_o aborting_o reads_idle_i writes_idle_i"),
    "read return": _below(f"{ENGINE}.u_return", "owed_q held_q id_q"),
    "row loader": _below(_ROW_LOADER, _LOADER_STATE),
    "col loader": _below(_COL_LOADER, _LOADER_STATE),
    "operand feed": _below(f"{_FEED}.u_sequencer", "active available ready_i depth_left_q"),
    "array": _below(_ARRAY, "valid_i u_slots.claimed_q tile_valid_o"),
    "depthwise": _below(_DEPTHWISE, "valid_i claimed_q full_q"),
    "pooling": _below(_POOL, "valid_i finished_q missing indexes_valid tile_valid_o"),
    "drain": _below(f"{STORE}.u_drain", "busy_q rows_valid cols_valid valid_o"),
    "epilogue": _below(STORE, "fetched_valid u_fetch.u_client.open_q u_epilogue.valid_q"),
    "channel ring": _below(f"{STORE}.u_channels", "claimed_q filled_q available u_fetch.pending_q"),
    "store": _below(STORE, "u_packer.open_q u_packer.flushing_q u_writer.unsent_q u_writer.unanswered_q"),
}

QUEUES = {
    "row pieces": f"{_ROW_LOADER}.u_pieces.held_q",
    "row beats": f"{_ROW_LOADER}.u_client.u_beats.held_q",
    "col pieces": f"{_COL_LOADER}.u_pieces.held_q",
    "col beats": f"{_COL_LOADER}.u_client.u_beats.held_q",
    "prior visits": f"{STORE}.u_fetch.u_visits.held_q",
    "prior beats": f"{STORE}.u_fetch.u_client.u_beats.held_q",
    "channel visits": f"{STORE}.u_channels.u_fetch.u_visits.held_q",
    "write bursts": f"{STORE}.u_writer.u_bursts.held_q",
    "write beats": f"{STORE}.u_writer.u_beats.held_q",
}
