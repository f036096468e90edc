"""Graphs of jobs, and the readers that make jobs of ONNX and TFLite models."""
