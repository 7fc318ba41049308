"""Importing this registers PyTorch's operator `gridlerp::step`, which an exported program calls."""

import gridlerp._autodiff.torch  # noqa: F401
