"""A step with all that a framework's graph keeps beside the arrays, and that as text."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any
from uuid import uuid4

from gridlerp import _core
from gridlerp._arrays import Array
from gridlerp._autodiff.step import Form, Held, Operands, Shape, Step, not_provided

# A compiled graph knows a plan by its name alone, and may run at any time.
_plans: dict[str, Any] = {}


def name_of(plan: Any) -> str:
    """It keeps the plan for good."""
    name: str = vars(plan).setdefault("_name", uuid4().hex)
    _plans[name] = plan
    return name


def plan_named(name: str) -> Any:
    if name not in _plans:
        raise ValueError(
            "the graph calls a Grid or a Resampler of another process; trace it again in this "
            "one, or use sample or resample, which are saved with a graph"
        )
    return _plans[name]


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@lru_cache(256)
def _read(text: str) -> tuple[Step, str, tuple[int, ...], tuple[Held | None, ...]]:
    kind, settings, dtype, order, held = json.loads(text)
    own = {
        name: plan_named(value) if name == "plan" else _as_tuples(value)
        for name, value in settings.items()
    }
    numbers = tuple(one and Held(*_as_tuples(one)) for one in held)
    return Step.kinds[kind](**own), dtype, tuple(order), numbers


@dataclass(frozen=True)
class Call:
    step: Step
    form: Form
    # None for each operand that is an array.
    held: tuple[Held | None, ...]
    # What a loop would otherwise work out again.
    memory: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)

    @staticmethod
    def of(step: Step, form: Form, operands: Operands) -> tuple[Call, list[Array]]:
        held = tuple([one if type(one) is Held else None for one in operands])
        return Call(step, form, held), [one for one in operands if type(one) is not Held]

    @staticmethod
    def read(text: str, shape: Shape) -> Call:
        step, dtype, order, held = _read(text)
        return Call(step, Form(tuple(shape), dtype, order), held)

    def text(self) -> str:
        """All but the shape, which may have symbols."""
        step = self.step
        settings = {one.name: getattr(step, one.name) for one in fields(step) if one.init}
        parts = [type(step).__name__, settings, self.form.dtype, self.form.order, self.held]
        return json.dumps(parts, default=name_of, separators=(",", ":"))

    @property
    def slots(self) -> list[int]:
        """Which operand each array is."""
        return [slot for slot, one in enumerate(self.held) if one is None]

    def operands(self, arrays: Sequence[Any]) -> list[Any]:
        rest = iter(arrays)
        return [next(rest) if one is None else one for one in self.held]

    def places(self, of_arrays: Sequence[int | None]) -> list[int | None]:
        return [None if type(one) is Held else one for one in self.operands(of_arrays)]

    def job(self, arrays: Sequence[Any]) -> _core.Job:
        return self.step.job(self.form.shape, self.operands(arrays))

    def check_differentiable(self) -> None:
        if "int" in self.form.dtype or self.form.dtype == "bool":
            raise not_provided(
                f"of a result in {self.form.dtype}", "pass a dtype of floats, or detach the inputs"
            )
