"""Lists bugs that a polite memory, a patient host and middling sizes let through. Smoke must catch each."""

from typing import NamedTuple


class SubtleBug(NamedTuple):
    """Describes a bug of one or more edits, and how it must show."""

    file: str
    edits: dict[str, str]  # as in planted.py. A text without marks is replaced whole, and BUG is true while it is on.
    says: str  # a pattern that the run's output must match
    tests: str = "conv_fprop"  # those of smoke that are tried, in this order


_TOP = "conv_accel.sv"
_REGISTERS = "control/conv_accel_regs.sv"
_WRITER = "store/burst_writer.sv"
_DIFFER = "outputs differ"
_SLOWER = "more than the recorded"

_MEMORY = {
    "data_waits_for_the_address": SubtleBug(
        _WRITER, {"w_valid_o = «beats_valid» &&": "beats_valid && unsent_q > u_bursts.held_q"}, "AWREADY that waits"
    ),
    "address_waits_for_the_data": SubtleBug(
        _WRITER,
        {
            "  addr_t start_q;": "addr_t start_q; logic has_burst;"
            " assign aw_valid_o = has_burst && (!BUG || u_bursts.held_q > unsent_q);",
            ".valid_o(aw_valid_o)": ".valid_o(has_burst)",
        },
        "W is valid and never accepted",
    ),
    "responses_expected_in_order": SubtleBug(
        _TOP,
        {
            "assign m_axi_awid_o = '0;": """logic id_q, due_q, answered;
                assign m_axi_awid_o = id_q;
                assign answered = m_axi_bvalid_i && m_axi_bid_i[0] == due_q;
                always_ff @(posedge clk_i) begin
                  id_q <= rst_ni && (id_q ^ (BUG && m_axi_awvalid_o && m_axi_awready_i));
                  due_q <= rst_ni && (due_q ^ (BUG && answered));
                end""",
            ".b_valid_i(m_axi_bvalid_i)": ".b_valid_i(answered)",
        },
        "B responses of different IDs",
    ),
    # A launch never reads what it writes. The next one does, so old data can only come from an early end.
    "done_before_the_last_response": SubtleBug(
        _WRITER, {"idle_o = «unanswered_q == 0»": "unsent_q == 0 && !aw_valid_o && unanswered_q < 2"}, "response"
    ),
    "reads_wait_for_writes": SubtleBug(
        _TOP,
        {
            "  word_t cycles[FeedStates];": "word_t cycles[FeedStates]; logic takes_a_beat;"
            " assign m_axi_rready_o = takes_a_beat && !(BUG && m_axi_wvalid_o);",
            ".r_valid_i(m_axi_rvalid_i)": ".r_valid_i(m_axi_rvalid_i && m_axi_rready_o)",
            ".r_ready_o(m_axi_rready_o)": ".r_ready_o(takes_a_beat)",
        },
        "single port",
        "conv_fprop every_pair",
    ),
    "padding_is_fetched": SubtleBug(
        "memory/gather.sv",
        {"new_beat: «!padding» &&": "1'b1", "if («!padding») begin\n        has_beat_q": "1'b1"},
        "stray read",
    ),
}

_HOST = {
    "response_does_not_wait": SubtleBug(_REGISTERS, {"if(«s_axil_bready»)": "1'b1"}, "stalled BREADY"),
    "data_taken_with_the_address": SubtleBug(
        _REGISTERS, {"if(«axil_awvalid && axil_wvalid»)": "axil_awvalid"}, "address and data apart"
    ),
    "too_many_writes_in_flight": SubtleBug(
        _REGISTERS, {"if(«axil_n_in_flight < 2'd2»)": "1'b1"}, "several writes in flight"
    ),
    "exokay": SubtleBug(_REGISTERS, {"s_axil_bresp = «2'b00»": "2'b01"}, "EXOKAY"),
    "start_lost_in_the_last_cycle": SubtleBug(
        "control/launch_control.sv",
        {"busy_o = «state_q != Idle»": "state_q != Idle && !(state_q == Settle && writes_idle_i)"},
        "after a start in cycle",
        "host_races",
    ),
    "interrupt_lost_to_a_status_write": SubtleBug(
        _REGISTERS,
        {
            "if(«hwif_in.status.done.hwset»)": "hwif_in.status.done.hwset"
            " && !(decoded_reg_strb.status && decoded_req_is_wr)"
        },
        "the interrupt is lost",
        "host_races",
    ),
    "error_cleared_with_done": SubtleBug(
        _REGISTERS,
        {"read_error.value & ~(«decoded_wr_data[3:3]»": "(decoded_wr_data[3:3] | decoded_wr_data[1:1])"},
        "clears an error too",
        "bus_errors",
    ),
    "ignored_start_takes_the_new_setup": SubtleBug(
        _TOP,
        {".capture_i(«capture»)": "regs.control.start.value", "(«capture» || decode)": "regs.control.start.value"},
        "",
        "host_races",
    ),
    "abort_leaves_reads_behind": SubtleBug(_TOP, {".reads_idle_i(«reads_idle»)": "1'b1"}, "", "aborts"),
    "misaligned_stride_accepted": SubtleBug(
        "control/setup_decode.sv",
        {"«aligned(pixel_jumps(operand.pixels) | channel_jumps(operand.channels), operand.format.dtype)»": "1'b1"},
        "",
        "illegal_setup",
    ),
}

_STIMULUS_AND_SPEED = {
    "bias_of_a_high_channel": SubtleBug(
        "store/channel_fetch.sv", {"{«channel_q» +": "channel_q & 16'h7fff"}, _DIFFER, "every_size"
    ),
    "beat_kept_from_the_last_job": SubtleBug(
        "memory/gather.sv",
        {"has_beat_q <= «1'b0»": "has_beat_q && rst_ni"},
        _DIFFER,
        "transpose pool_avg pool_max conv_layouts conv_fprop",
    ),
    "depthwise_counts_rows_in_8_bits": SubtleBug(
        "depthwise/window_sequencer.sv",
        {"«slots_left_q == 32'(window_i.taps.rows)»": "slots_left_q[7:0] == window_i.taps.rows"},
        "",
        "every_size",
    ),
    "reciprocal_kept_by_8_bits": SubtleBug(
        "pool/pool_lane.sv", {"«count_o != known_count_q»": "count_o[7:0] != known_count_q[7:0]"}, "", "every_size"
    ),
    "prior_beat_kept_from_the_last_launch": SubtleBug(
        "store/prior_fetch.sv",
        {"      has_beat_q <= 1'b0;": "      has_beat_q <= BUG && has_beat_q && reads_prior_i;"},
        "",
        "every_size",
    ),
    "bursts_of_one_beat": SubtleBug("memory/read_client.sv", {"extend = «open_q» &&": "1'b0"}, _SLOWER, "cycle_counts"),
    "no_double_buffering": SubtleBug(
        "memory/operand_loader.sv",
        {
            "gathered_ready = «queue_ready» &&": "queue_ready"
            " && (mid_slot_q || claimed_q == 0 || order_i != u_engine.row_order_i)"
        },
        _SLOWER,
        "cycle_counts",
    ),
}

SUBTLE_BUGS = _MEMORY | _HOST | _STIMULUS_AND_SPEED
