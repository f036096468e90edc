"""Plants bugs in a copy of conv_accel's RTL. One build holds them all, and the variable PLANTED_BUG switches one on."""

import os
import re
import shutil
from typing import NamedTuple

from commands import CHECKOUT
from subtle_bugs import SUBTLE_BUGS

DIFFER = r"[\d,]+ of [\d,]+ (outputs|mask entries) differ"


class Bug(NamedTuple):
    """Describes a bug that is one wrong expression, and what the bench must make of it."""

    stage: str  # that the debugger must name
    file: str
    right: str  # the expression between « and », inside enough of its line to be unique
    wrong: str
    says: str = DIFFER  # a pattern that the failure's first line must match
    test: str = "conv_fprop"  # that must catch it
    needs: str = ""  # what the minimised case must keep: "stalls", "history" or "tiles"

    @property
    def edits(self):
        return {self.right: self.wrong}


BUGS = {
    "sign_extension": Bug(
        "array",
        "array/processing_element.sv",
        "* «32'($signed(b[CodeBits*i+:CodeBits]))»",
        "32'(b[CodeBits*i+:CodeBits])",
    ),
    "swapped_lanes": Bug(
        "transposer",
        "transpose/transposer.sv",
        "pixel_stride_i + «within_pixel»",
        "piece_i.channels >= 4 && within_pixel inside {1, 2} ? 3 - within_pixel : within_pixel",
    ),
    "stray_write": Bug(
        "store",
        "store/beat_packer.sv",
        "addr_o   <= «beat_addr»",
        "beat_addr ^ {tag_i.ends_launch, 20'd0}",
        r"stray write to 0x[0-9a-f]{8} \(far from every tensor\) at cycle \d",
    ),
    "hang": Bug(
        "store", "store/burst_writer.sv", "beats_valid && «unsent_q != 0»", "unsent_q > 1", r"hang.*waits? for data"
    ),
    "one_weak_pe": Bug(
        "array", "array/systolic_array.sv", ".row_i(«row_in»)", "r == 1 && c == 3 ? row_in & ~37'h200 : row_in"
    ),
    "unmasked_tail": Bug("operand feed", "array/feed_edge.sv", "} << «bytes_i»", "bytes_i & 3'd6"),
    "feed_ignores_stalls": Bug(  # on the columns, where no assertion sees it before the probes do
        "operand feed", "array/operand_feed.sv", ".load_i(«advance && fetched_q» && uses_cols_i),", "fetched_q"
    ),
    "last_maximum_wins": Bug(
        "pooling",
        "pool/pool_lane.sv",
        "«float_greater(term_q, value)»",
        "!float_greater(value, term_q)",
        test="pool_max",
    ),
    "relu_before_bias": Bug(
        "epilogue",
        "store/epilogue_lane.sv",
        "add(«blended_q», bias_2_q)",
        "setup_i.relu && blended_q[31] ? '0 : blended_q",
    ),
    "data_slips_under_back_pressure": Bug(
        "store",
        "store/burst_writer.sv",
        "{last, strobe_i, «data_i»}",
        "data_i ^ {w_valid_o && !w_ready_i, 3'd0}",
        needs="stalls",
    ),
    "stale_bias_channel": Bug(
        "",
        "store/channel_fetch.sv",
        "if («start_i») group_channel_q",
        "!rst_ni",
        "stray read.*of (bias|multiplier|scale|shift)",
        needs="history",
    ),
    "ring_overrun": Bug(
        "transposer",  # the loader holds the assertion
        "memory/operand_loader.sv",
        "«32'(claimed_q) + 32'(slot_words_i)» <= Words",
        "32'(claimed_q)",
        says="assertion ring_never_overruns",
        needs="tiles",
    ),
    "queue_overflow": Bug(
        "epilogue",
        "store/prior_fetch.sv",
        "valid_i && «queue_ready» &&",
        "1'b1",
        r"assertion never_overflows failed at cycle \d",
    ),
    # These two spare depthwise launches, in which the probes do not tell the feed from the unit.
    "padding_holds_the_zero_point": Bug(
        "operand feed",
        "array/feed_edge.sv",
        "«cells_i[WordBytes*l+b].present» && in_depth",
        "cells_i[WordBytes*l+b].present || !operand_feed.depthwise",
        test="quantised_fprop",
    ),
    "unsigned_codes_extend_their_sign": Bug(
        "operand feed",
        "array/feed_edge.sv",
        "{!«integers_i.is_unsigned», 7'd0}",
        "integers_i.is_unsigned && operand_feed.depthwise",
        test="quantised_dgrad",
    ),
    "ties_go_up": Bug(
        "epilogue",
        "store/requantiser.sv",
        "second_rounding(scaled_q, shift_q[2], «setup_i.rule»)",
        "setup_i.rule == HalfAway ? HalfUp : setup_i.rule",
        test="quantised_fprop",
    ),
    "one_shift_for_all_channels": Bug(
        "epilogue", "store/channel_ring.sv", "found[Shifts][«channel»]", "1'b0 * channel", test="quantised_fprop"
    ),
    "clamp_before_the_zero_point": Bug(
        "epilogue",
        "store/requantiser.sv",
        "«code > unclamped_t'(setup_i.high)»",
        "unclamped_t'(whole_q) > unclamped_t'(setup_i.high)",
        test="quantised_fprop",
    ),
    "average_forgets_its_rest": Bug(
        "pooling", "pool/mean_divider.sv", "{bits_q, «remainder_q != 0»}", "1'b0", test="quantised_pool"
    ),
    "overhang_is_padding": Bug(
        "pooling", "pool/pool_lane.sv", "&& «setup_i.counts_beside» ?", "1'b0", test="pool_ceil"
    ),
    "add_swaps_its_shifts": Bug(
        "pooling", "pool/add_lane.sv", "rescaled(col_q, «setup_i.col_shift»,", "setup_i.row_shift", test="add"
    ),
    "depthwise_keeps_an_old_sum": Bug(
        "depthwise",
        "depthwise/depthwise_lane.sv",
        "<= («fresh_i» ? '0 : sums_o[place])",
        "fresh_i && s < 3",
        test="depthwise_unit",
    ),
    # Only the last elements of a job with very many rows are wrong.
    "very_long_job": Bug(
        "epilogue",
        "store/epilogue.sv",
        "'0 : «result»;",
        "result ^ 32'(tag_o.ends_launch && (u_feed.schedule_i.rows | u_feed.schedule_i.cols) > 60000)",
        test="",
    ),
}

# What the tests of registers, resets and errors must notice. No result is wrong, so there is no stage to name.
CONTROL_BUGS = {
    "lost_read_error": Bug(
        "", "conv_accel.sv", "&& «m_axi_rresp_i[1]»", "m_axi_rresp_i == 2", "and not done, read_error", "bus_errors"
    ),
    "busy_survives_reset": Bug(
        "",
        "control/launch_control.sv",
        "if («!rst_ni» || done_o)",
        "!rst_ni && state_q != Run",
        "a reset leaves status flags set",
        "reset_mid_job",
    ),
    "unchecked_bias_base": Bug(
        "",
        "control/setup_decode.sv",
        "«result_i.bias_base[WordLog-1:0] == 0»",
        "1'b1",
        r"bias_base.value = 1|stray write",
        "illegal_setup",
    ),
    "unflagged_start": Bug(
        "",
        "conv_accel.sv",
        "start_ignored.hwset = «regs.control.start.value && busy»",
        "1'b0",
        "and not done, start_ignored",
        "start_while_busy",
    ),
    "wrong_geometry": Bug(
        "", "conv_accel.sv", "rows.next = «8'(Rows)»", "8'(Cols)", "after a reset, geometry reads", "registers"
    ),
    "stuck_register_bit": Bug(
        "",
        "conv_accel.sv",
        ".s_axil_wdata(«s_axil_wdata_i»)",
        "s_axil_wdata_i & ~32'h2000",
        "after a write of 0x2000",
        "bit_bash",
    ),
}
_ALL = BUGS | CONTROL_BUGS | SUBTLE_BUGS

_PACKAGE = """package planted_pkg;
  import "DPI-C" function int planted_bug();
  int bug = planted_bug();
endpackage
"""
_SWITCH = '#include <cstdlib>\nextern "C" int planted_bug() { return std::atoi(std::getenv("PLANTED_BUG")); }\n'


def _edited(right, wrong, is_on):
    """Return text that is wrong while the expression `is_on` holds, and right otherwise."""
    if "«" not in right:
        return wrong.replace("BUG", is_on)
    before, expression, after = re.split("[«»]", right)
    return f"{before}({is_on} ? ({wrong}) : ({expression})){after}"


def plant_all(folder):
    """Return a copy of the RTL, below `folder`, with every bug in it."""
    rtl = folder / "rtl"
    shutil.copytree(CHECKOUT / "rtl", rtl)
    for number, (name, bug) in enumerate(_ALL.items(), start=1):
        for right, wrong in bug.edits.items():
            source = (rtl / bug.file).read_text()
            text = re.sub("[«»]", "", right)
            assert source.count(text) == 1, f"{bug.file} no longer holds the line that {name} changes"
            (rtl / bug.file).write_text(source.replace(text, _edited(right, wrong, f"(planted_pkg::bug == {number})")))
    (rtl / "planted_pkg.sv").write_text(_PACKAGE)
    (rtl / "planted.cpp").write_text(_SWITCH)
    (rtl / "conv_accel.f").write_text("planted_pkg.sv\nplanted.cpp\n" + (rtl / "conv_accel.f").read_text())
    return rtl


def bug_variables(name, optimised=False):
    """Return the environment's variables for one bug, or for none.

    Most runs of the copy are short beside its build, so it is compiled without optimisation unless that is asked for.
    """
    number = list(_ALL).index(name) + 1 if name else 0
    return {"PLANTED_BUG": str(number), "CONVDV_OPTIMISE": "2" if optimised else "0"}


def switched_on(name, optimised=False):
    """Return the whole environment of a command that has one bug, or none."""
    return os.environ | bug_variables(name, optimised)
