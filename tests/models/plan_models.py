"""Writes the two networks of conv_accel's test plan. In tests/: `../.venv/bin/python -m models.plan_models`."""

import shutil
import tempfile
from pathlib import Path

import conv_accel_dv
from models import onnx_models, tflite_models

FOLDER = Path(conv_accel_dv.__file__).with_name("models")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        floats = onnx_models.small_network(Path(scratch, "small.onnx"))
        shutil.copy(onnx_models.quantised(floats), FOLDER / "small.onnx")
    tflite_models.small_network().save(FOLDER / "small.tflite")
