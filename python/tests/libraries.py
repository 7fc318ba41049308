"""Moves NumPy arrays into each array library and back."""

import os
from dataclasses import dataclass

import numpy as np
import pytest

import gridlerp as gl


def need_gpu():
    if not gl.gpus():
        problem = "there is no usable GPU"
        pytest.fail(problem) if "GRIDLERP_REQUIRE_GPU" in os.environ else pytest.skip(problem)


@dataclass
class Library:
    package: str
    on_gpu: bool

    @property
    def name(self):
        return f"{self.package}-{'cuda' if self.on_gpu else 'cpu'}"

    def load(self):
        if self.on_gpu:
            need_gpu()
        self.module = pytest.importorskip(self.package)
        return self

    def give(self, array):
        array = np.array(array)
        if self.package == "torch":
            if not hasattr(self.module, array.dtype.name):
                pytest.skip(f"this PyTorch has no {array.dtype}")
            if array.dtype.name == "bfloat16":
                tensor = self.module.from_numpy(array.view("i2")).view(self.module.bfloat16)
            else:
                tensor = self.module.from_numpy(array)
            return tensor.to("cuda" if self.on_gpu else "cpu")
        if self.package == "jax":
            device = self.module.devices("gpu" if self.on_gpu else "cpu")[0]
            return self.module.device_put(array, device)
        return self.module.asarray(array)

    def take(self, array):
        """Also checks that the array is of this library and on this device."""
        like = self.give(np.zeros(1, np.float32))
        assert type(array) is type(like)
        assert getattr(array, "device", None) == getattr(like, "device", None)
        if self.package == "torch" and array.dtype == self.module.bfloat16:
            return array.view(self.module.int16).cpu().numpy().view("bfloat16")
        if self.package == "torch":
            return array.cpu().numpy()
        return array.get() if self.package == "cupy" else np.asarray(array)


LIBRARIES = [
    Library("numpy", False),
    Library("cupy", True),
    Library("torch", False),
    Library("torch", True),
    Library("jax", False),
    Library("jax", True),
]
