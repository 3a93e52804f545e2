"""Runs a learned policy on two arms."""

import os

# Otherwise onnxruntime reports each model that it loads to its makers, over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
