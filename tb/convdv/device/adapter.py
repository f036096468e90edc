"""Loads a user's adapter file, and makes instances of its device."""

import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property, wraps
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

from convdv.core.errors import SetupError
from convdv.core.point import Value
from convdv_golden import JobError

from .base import Device, Estimate, MemoryMappedDevice
from .checks import skipped_checks
from .declarations import NORMALISED, declaration_fault, in_usual_form
from .plugins import DEFAULT, plugin_at, plugins
from .streaming import StreamingDevice
from .user_modules import UncachedLoader, add_module_folder

# The command calls these itself. What runs only in the simulator fails its job instead.
_PLANNING_HOOKS = ("refusal", "estimate", "peak_macs", "bus_bytes", "debug_hooks")


@cache
def default_device() -> type[Device]:
    """Return the device that a command without `--device` simulates."""
    if DEFAULT not in plugins():
        raise SetupError("no plug-in is installed as the default device; run `make setup`, or give --device")
    device: type[Device] = plugins()[DEFAULT].load()
    return device


def adapter_module(path: Path) -> ModuleType:
    """Return the module of an adapter's file, or of the plug-in that it stands for."""
    module = _imported(path)
    # Pickle finds the adapter's tests by this name, which another adapter in the same process may have taken since.
    sys.modules[module.__name__] = module
    return module


@cache
def _imported(path: Path) -> ModuleType:
    """Import an adapter's file or a plug-in, once."""
    if entry := plugin_at(path):
        try:
            entry.load()
        except Exception as error:
            raise adapter_error(path, error) from None
        return sys.modules[entry.module]
    name = f"convdv_adapter_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path, loader=UncachedLoader(name, str(path)))
    if not (path.is_file() and path.suffix == ".py" and spec and spec.loader):
        raise SetupError(
            f"{path}: --device needs a Python file, and this is none; the plug-ins are {', '.join(plugins())}"
        )
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    add_module_folder(path.parent)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise adapter_error(path, error) from None
    return module


def adapter_error(path: Path, error: Exception) -> SetupError:
    """Return an error that names the adapter's last line on the way to an exception."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    where = f"{path}:{lines[-1]}" if lines else path
    return SetupError(f"{where}: {type(error).__name__}: {error}")


@contextmanager
def adapter_faults(path: Path | None) -> Iterator[None]:
    """Turn an exception in an adapter's hook into a SetupError with its line, in place of a traceback."""
    try:
        yield
    except (JobError, SetupError):
        raise
    except Exception as error:
        if not path:
            raise
        raise adapter_error(path.absolute(), error) from None


def defined_in(module: ModuleType) -> list[type]:
    """Return the classes that a module defines."""
    classes = [member for member in vars(module).values() if isinstance(member, type)]
    return [member for member in classes if member.__module__ == module.__name__]


def imported_by(module: ModuleType) -> list[type]:
    """Return the classes that a module imports, but for convdv's and those that it imports as `_Name`."""
    classes = [member for name, member in vars(module).items() if isinstance(member, type) and name[0] != "_"]
    imported = [member for member in classes if member.__module__ != module.__name__]
    return [member for member in dict.fromkeys(imported) if not member.__module__.startswith("convdv.")]


@cache
def device_class(path: Path) -> type[Device]:
    """Return the one device of an adapter's file, or raise SetupError for a fault in its declarations."""
    module = adapter_module(path)
    if entry := plugin_at(path):
        found = _devices([entry.load()])
    else:
        found = _devices(defined_in(module)) or _devices(imported_by(module))
    if len(found) != 1:
        raise SetupError(
            f"{path}: must define or import one StreamingDevice or MemoryMappedDevice, and has {len(found)}"
        )
    (device,) = found
    if fault := declaration_fault(device):
        raise SetupError(f"{path}: {device.__name__}{fault}")
    return device


def instance(kind: type[Device], config: str, rtl: Path, overrides: Mapping[str, Value]) -> Device:
    """Return a device in one configuration, with some of its parameters overridden."""
    device = kind.__new__(kind)
    if overrides:  # before `__init__`, which may read them
        vars(device)["configs"] = {**kind.configs, config: {**kind.configs[config], **overrides}}
    kind.__init__(device, config, rtl)
    return device


def adapted_device(path: Path, config: str, rtl: Path | None, overrides: Mapping[str, Value]) -> Device:
    """Return the device of an adapter's file, with its declarations in the one form that the bench reads.

    The adapter's class stays as it is. All that is changed belongs to the instance.
    """
    declared: type = device_class(path)
    kind = _with_cached_properties(declared)
    with adapter_faults(path):
        device = instance(kind, config, rtl or path.parent / (kind.rtl_folder or ""), overrides)
        vars(device).update(in_usual_form(device, path))
    for name in _PLANNING_HOOKS:
        vars(device)[name] = _checked(getattr(device, name), name, path)
    skipped_checks(device)  # a wrong name shows now, and not in the simulator
    return device


def _devices(members: list[Any]) -> list[type[Device]]:
    classes = [member for member in members if isinstance(member, type)]
    return [member for member in classes if issubclass(member, StreamingDevice | MemoryMappedDevice)]


@cache
def _with_cached_properties(kind: type) -> type[Device]:
    """Return the class, or a subclass of it in which a declaration that is a property can be set on an instance."""
    members: dict[str, Any] = {}
    for name in NORMALISED:
        declared = getattr(kind, name, None)
        if isinstance(declared, property) and declared.fget and not declared.fset:
            members[name] = cached_property(declared.fget)
    if members:
        kind = type(kind.__name__, (kind,), {**members, "__module__": kind.__module__})
    assert issubclass(kind, Device)
    return kind


def _checked(hook: Callable[..., Any], name: str, path: Path) -> Callable[..., Any]:
    """Return a hook that raises SetupError, with the adapter's line, where this one fails or gives the wrong thing."""

    @wraps(hook)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with adapter_faults(path):
            value = hook(*arguments, **keywords)
        if name == "estimate" and not (isinstance(value, Estimate) and all(isinstance(part, Real) for part in value)):
            raise SetupError(f"{path}: estimate must return Estimate(cycles), not {value!r}")
        if name == "refusal" and value and not isinstance(value, str):
            raise SetupError(f"{path}: refusal must return the reason as text, or None, not {value!r}")
        return value

    return call
