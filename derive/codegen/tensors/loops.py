"""The source of the loop over time, for each target."""

from dataclasses import dataclass

from derive.codegen.expressions import Routine
from derive.codegen.targets import JAX, NUMPY, Target


@dataclass(frozen=True)
class Scan:
    """How a step is repeated. Its arguments are carries, rows and constants; its results are carries and outputs.

    The function takes the number of steps, and each sequence with time as its first axis. It returns them so too.
    """

    carries: int
    sequences: int
    is_backward: bool
    is_batched: bool

    def source(self, target: Target, step: Routine, name: str) -> str:
        printer, arguments = target.printer(), list(map(str, step.arguments))
        body = [f"{left} = {printer.doprint(right)}" for left, right in step.assignments if right is not None]
        results = list(map(printer.doprint, step.results))
        carries, rows = arguments[: self.carries], arguments[self.carries :][: self.sequences]
        wholes = [f"_all_{row}" for row in rows]
        parts = (body, carries, rows, wholes, results[: self.carries], results[self.carries :])
        lines = self._traced(*parts) if target is JAX else self._repeated(target, *parts)
        listed = ", ".join(["_count", *carries, *wholes, *arguments[self.carries + self.sequences :]])
        return "\n".join([f"def {name}({listed}):", *(f"    {line}".rstrip() for line in lines)])

    def _traced(self, *parts: list[str]) -> list[str]:
        body, carries, rows, wholes, updates, outputs = parts
        inner = [
            f"{_tuple(carries)}, {_tuple(rows)} = _carries, _rows",
            *body,
            f"return {_tuple(updates)}, {_tuple(outputs)}",
        ]
        scan = f"jax.lax.scan(_step, {_tuple(carries)}, {_tuple(wholes)}, _count, reverse={self.is_backward})"
        return ["def _step(_carries, _rows):", *(f"    {line}" for line in inner), "", f"return {scan}[1]"]

    def _repeated(self, target: Target, *parts: list[str]) -> list[str]:
        """NumPy fills arrays that it makes at the first step. Stacking a list would hold each output twice."""
        body, carries, rows, wholes, updates, outputs = parts
        stacks = [f"_output{place}" for place in range(len(outputs))]
        order = "range(_count)[::-1]" if self.is_backward else "range(_count)"
        inner = [*(f"{row} = {whole}[_t]" for row, whole in zip(rows, wholes)), *body]
        if target is NUMPY and not self.is_batched:
            made = (f"{stack} = np.empty((_count, *{u}.shape), {u}.dtype)" for stack, u in zip(stacks, outputs))
            inner += [f"if {stacks[0]} is None:", *(f"    {line}" for line in made)]
            before, stacked = [" = ".join([*stacks, "None"])], stacks
        else:
            before = [f"{stack} = [None] * _count" for stack in stacks]
            stacked = [f"{target.module}.stack({stack})" for stack in stacks]
        inner += [f"{stack}[_t] = {output}" for stack, output in zip(stacks, outputs)]
        inner.append(f"{', '.join(carries)} = {', '.join(updates)}")
        return [*before, f"for _t in {order}:", *(f"    {line}" for line in inner), f"return {_tuple(stacked)}"]


def _tuple(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
