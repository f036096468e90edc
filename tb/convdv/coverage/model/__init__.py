"""The framework's coverage model, by operation. Crosses ignore what no valid job has, not what a device lacks."""

from convdv.core.coverpoints import Coverpoint

from . import add, bus, common, conv, pool, quantised, transpose

CROSSES = (*common.CROSSES, *conv.CROSSES, *pool.CROSSES, *transpose.CROSSES, *bus.CROSSES)
COVERPOINTS = {it.name: it for cross in CROSSES for it in cross.coverpoints if isinstance(it, Coverpoint)}
COVERPOINTS |= {it.name: it for it in (*quantised.COVERPOINTS, *add.COVERPOINTS)}
