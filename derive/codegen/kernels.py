"""The NumPy functions behind `numeric`."""

from derive.codegen.build import Build, describe
from derive.codegen.targets import NUMPY

generate = NUMPY.define


def definitions(made: Build, name: str) -> list[str]:
    """The function `name`, and `_quick_name` if there is a quicker one."""
    quick = [NUMPY.function(made.quick, f"_quick_{name}")] if made.quick else []
    return [NUMPY.function(made.program, name, doc="\n".join(map(describe, made.formulas))), *quick]


def module(made: Build, name: str) -> str:
    imports = NUMPY.preamble(made.program, made.quick or made.program)
    return "\n\n\n".join(["\n".join(imports), *definitions(made, name)]) + "\n"
