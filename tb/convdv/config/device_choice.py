"""Finds and loads the device that a command names. Each is loaded once."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from convdv.core.errors import SetupError, suggest
from convdv.core.point import Point
from convdv.device.adapter import adapted_device, adapter_faults, default_device, device_class, instance
from convdv.device.base import Device, use_small_jobs
from convdv.device.job_options import additions_of
from convdv.device.plugins import DEFAULT, default_name, plugin_file, plugins


def adapter_file(name: str) -> Path | None:
    """Return the adapter that a file's or a plug-in's name stands for, or None for the default device.

    A file wins over a plug-in of the same name.
    """
    if name not in plugins() or Path(name).is_file():
        return Path(name)
    if name in (DEFAULT, default_name()):
        return None
    return plugin_file(name)


@dataclass(frozen=True)
class DeviceChoice:
    """Holds all that a loaded device depends on."""

    adapter: Path | None  # None is the default plug-in
    config: str
    rtl: Path | None
    point: Point  # only parameters
    has_small_jobs: bool  # as a slow simulator needs

    @property
    def device_class(self) -> type[Device]:
        return device_class(self.adapter.absolute()) if self.adapter else default_device()

    def parameter_refusal(self) -> str | None:
        """Return why the adapter refuses the point's parameters, or None. Its own configurations are trusted."""
        kind = self.device_class
        if self.config not in kind.configs:
            raise SetupError(f"unknown configuration '{self.config}'{suggest(self.config, kind.configs)}")
        if not self.point:
            return None
        parameters = {**kind.configs[self.config], **dict(self.point.parameters)}
        with adapter_faults(self.adapter):
            # `__init__` may fail on the very parameters in question, so the instance is left bare.
            cause = kind.__new__(kind).parameter_refusal(parameters)
        return f"{self.config} with {self.point}: {cause}" if cause else None

    def load(self) -> Device:
        """Return the device. Equal choices share one instance."""
        return _loaded(self, Path.cwd())


@cache
def _loaded(choice: DeviceChoice, current_folder: Path) -> Device:
    """Make the device. Relative paths start in `current_folder`, which is why it is a part of the cache's key."""
    if cause := choice.parameter_refusal():
        raise SetupError(cause)
    overrides = dict(choice.point.parameters)
    if choice.adapter:
        device = adapted_device(choice.adapter.absolute(), choice.config, choice.rtl, overrides)
    else:
        rtl = choice.rtl or default_device().rtl_folder or Path()
        device = instance(default_device(), choice.config, rtl, overrides)
    additions_of(device)  # a wrong declaration shows now, and not at the first job
    if choice.has_small_jobs:
        use_small_jobs(device)
    return device
