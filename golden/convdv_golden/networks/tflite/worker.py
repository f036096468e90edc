"""The program in which LiteRT runs: it answers pickled requests on its standard input until that closes.

LiteRT's kernels abort on a model that breaks their assumptions, and write to the console. Here neither reaches the
user. It imports nothing of this package, so that it starts quickly.
"""

import math
import os
import pickle
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

MAX_ACTIVATION_BYTES = 4 << 30


def run(content: bytes, inputs: dict[int, Any], wanted: list[int]) -> list[Any]:
    interpreter = _loaded(content, wanted)
    for place, values in inputs.items():
        interpreter.set_tensor(place, values)
    interpreter.invoke()
    return [_values(interpreter, details) for details in _details(interpreter, wanted)]


def shapes(content: bytes, wanted: list[int]) -> list[tuple[int, ...]] | None:
    """None where only a run tells."""
    interpreter = _loaded(content, wanted)
    try:
        for place in wanted:
            interpreter.tensor(place)()
    except ValueError:  # it has no memory yet, since its shape is computed
        return None
    return [tuple(details["shape"].tolist()) for details in _details(interpreter, wanted)]


def _loaded(content: bytes, wanted: list[int]) -> Any:
    interpreter = Interpreter(
        model_content=content,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    tensors = interpreter.get_input_details() + _details(interpreter, wanted)
    size = sum(math.prod(one["shape"].tolist()) * np.dtype(one["dtype"]).itemsize for one in tensors)
    if size > MAX_ACTIVATION_BYTES:
        raise ValueError(f"its activations take {size:,} bytes, and may take {MAX_ACTIVATION_BYTES:,} (4 GiB)")
    return interpreter


def _details(interpreter: Any, wanted: list[int]) -> list[Any]:
    by_place = {details["index"]: details for details in interpreter.get_tensor_details()}
    return [by_place[place] for place in wanted]


def _values(interpreter: Any, details: Any) -> Any:
    if 0 in details["shape"]:
        return np.zeros(details["shape"], details["dtype"])
    return np.asarray(interpreter.get_tensor(details["index"]))


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        name, arguments = pickle.load(requests)
        try:
            answer = "", globals()[name](*arguments)
        except Exception as error:  # LiteRT raises several kinds
            answer = " ".join(str(error).split()) or type(error).__name__, None
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
