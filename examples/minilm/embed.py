"""Embed a sentence on the RTL with all-MiniLM-L6-v2, bit for bit with onnxruntime.

    pip install -e '.[minilm]'
    python examples/minilm/embed.py --sentence "The cat sits outside."

It downloads the quantised model and its tokeniser, and calls `convdv model`, which gets any flag not listed here.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

from convdv.cli import main as convdv

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MODEL = "onnx/model_quantized.onnx"  # its weights are int8, and it quantises each activation as it runs
MIN_SHARE = 0.95


def tokenised(sentence: str) -> dict[str, Any]:
    """Return the model's inputs for one sentence."""
    tokeniser = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokeniser.padding = None
    ids = np.array(tokeniser.compile().encode(sentence).ids, np.int64).reshape(1, -1)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def pooled(states: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return a sentence's embedding: the mean of its tokens' states, scaled to a length of 1."""
    mean = states[0].mean(axis=0)
    return np.asarray(mean / np.linalg.norm(mean))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--sentence", default="The cat sits outside.", help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path("out/minilm"), help="default: %(default)s")
    options, flags = parser.parse_known_args()
    input_file = options.out / "input.npz"
    embedding_file = options.out / "embedding.npy"
    results = options.out / "run"
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        embedding_file.unlink(missing_ok=True)
        np.savez(input_file, **tokenised(options.sentence))
        model = hf_hub_download(REPOSITORY, MODEL)
    except OSError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    own_flags = [f"--input={input_file}", f"--out={results}", f"--min-share={MIN_SHARE}", "--top=0"]
    status = convdv(["model", *own_flags, *flags, "--", model])
    if status == 0:
        embedding = pooled(np.load(results / "tensors.npz")["last_hidden_state"])
        np.save(embedding_file, embedding)
        print(f"Embedding of {len(embedding)} values, in {embedding_file}: {embedding[:4].round(4)} ...")
    return status


if __name__ == "__main__":
    sys.exit(main())
