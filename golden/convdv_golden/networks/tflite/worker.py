"""The program in which LiteRT runs: it answers pickled requests on its standard input until that closes.

LiteRT's kernels abort on a model that breaks their assumptions, and write to the console. Here neither reaches the
user. It imports nothing of this package, so that it starts quickly.
"""

import math
import os
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

MAX_ACTIVATION_BYTES = 4 << 30

Details = dict[str, Any]
"""LiteRT's description of a tensor."""


def run(content: bytes, inputs: dict[int, NDArray[Any]], wanted: list[int]) -> list[NDArray[Any]]:
    """Run a model, and return the wanted tensors. They and the inputs go by their places in the model."""
    interpreter = _loaded(content, wanted)
    for place, values in inputs.items():
        interpreter.set_tensor(place, values)
    interpreter.invoke()
    return [_values(interpreter, details) for details in _details(interpreter, wanted)]


def shapes(content: bytes, wanted: list[int]) -> list[tuple[int, ...]] | None:
    """Return the shapes of the wanted tensors, or None if only a run tells."""
    interpreter = _loaded(content, wanted)
    try:
        for place in wanted:
            interpreter.tensor(place)()
    except ValueError:  # it has no memory yet, since its shape is computed
        return None
    return [tuple(details["shape"].tolist()) for details in _details(interpreter, wanted)]


def _loaded(content: bytes, wanted: list[int]) -> Interpreter:
    interpreter = Interpreter(
        model_content=content,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    tensors = interpreter.get_input_details() + _details(interpreter, wanted)
    size = sum(math.prod(tensor["shape"].tolist()) * np.dtype(tensor["dtype"]).itemsize for tensor in tensors)
    if size > MAX_ACTIVATION_BYTES:
        raise ValueError(f"its activations take {size:,} bytes, and may take {MAX_ACTIVATION_BYTES:,} (4 GiB)")
    return interpreter


def _details(interpreter: Interpreter, wanted: list[int]) -> list[Details]:
    by_place = {details["index"]: details for details in interpreter.get_tensor_details()}
    return [by_place[place] for place in wanted]


def _values(interpreter: Interpreter, details: Details) -> NDArray[Any]:
    if 0 in details["shape"]:
        return np.zeros(details["shape"], details["dtype"])
    return np.asarray(interpreter.get_tensor(details["index"]))


def _serve() -> None:
    """Answer each request, a function's name and its arguments, with the text of an error or "", and the result."""
    # The answers take over the standard output, and what LiteRT prints goes to the standard error.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    functions: dict[str, Callable[..., object]] = {"run": run, "shapes": shapes}
    while requests.peek(1):
        name, arguments = pickle.load(requests)
        try:
            answer = ("", functions[name](*arguments))
        except Exception as error:  # LiteRT raises several kinds
            cause = " ".join(str(error).split()) or type(error).__name__
            answer = (cause, None)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
