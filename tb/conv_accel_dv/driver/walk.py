"""Works out, for many trips at once, where an address walker of the device stands."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .nests import Access, Loops
from .views import AXES, View

Integers = NDArray[np.int64]


class Places(NamedTuple):
    """Holds how far a nest has moved, after each of many numbers of trips."""

    offset: Integers  # in bytes
    lane: Integers  # the channel within its block
    coordinates: list[Integers]  # w, h and d


def walk(loops: Loops, trips: Integers, view: View, first_channel: Integers | int = 0) -> Places:
    """Return where a nest stands after each of these numbers of trips."""
    offset = np.zeros_like(trips)
    channel = offset + first_channel
    coordinates = [offset] * AXES
    for loop in loops:
        if loop.count > 1:
            trips, trip = np.divmod(trips, loop.count)
            offset = offset + trip * loop.stride
            if loop.channels:
                channel = channel + trip * loop.channels
            if loop.axis is not None:
                coordinates[loop.axis] = coordinates[loop.axis] + trip * loop.step
    lane = channel & (view.block - 1)
    offset = offset + (channel - lane) // view.block * view.block_stride + lane * view.dtype.size
    return Places(offset, lane, coordinates)


def is_inside(access: Access, by_pixel: Places, by_channel: Places) -> NDArray[np.bool_]:
    """Return whether the elements at these places of an access's two nests lie in the tensor, or are padding."""
    inside = np.array(True)
    for axis in range(AXES):
        coordinate = access.origin[axis] + by_pixel.coordinates[axis] + by_channel.coordinates[axis]
        inside = inside & (coordinate >= 0) & (coordinate < access.extent[axis])
    return inside
