"""Operations on whole arrays as SymPy functions, which print themselves for NumPy, JAX and PyTorch.

SymPy's own matrix expressions need two axes and their sizes. These arrays have any number of axes, counted from the
last, so that more may stand before them.
"""

import sympy as sp
from sympy.core.symbol import Str
from sympy.printing.precedence import PRECEDENCE

from derive.codegen.printers import Printer
from derive.codegen.tensors.helpers import sources


class Operation(sp.Function):
    """By default, a call of the function that has its name in every library."""

    def code(self, printer: Printer) -> str:
        return printer.call(f"{printer._module}.{type(self).__name__}", *self.args)

    def _numpycode(self, printer: Printer) -> str:
        return self.code(printer)

    _jaxcode = _torchcode = _numpycode

    def receiver(self, printer: Printer) -> str:
        """The first argument, fit to stand before a dot or an index."""
        code = printer.doprint(self.args[0])
        is_primary = self.args[0].is_Symbol or (self.args[0].is_Function and not isinstance(self.args[0], matmul))
        return code if is_primary else f"({code})"


class nan_to_num(Operation):
    pass


class moveaxis(Operation):
    """moveaxis(x, sources, destinations)"""


class broadcast_to(Operation):
    pass


class transpose(Operation):
    """Of the last two axes."""

    def code(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}.mT"


class expand_dims(Operation):
    """expand_dims(x, *slots) keeps the next axis of x for a slot of 1, and puts in a new one for a slot of 0."""

    def code(self, printer: Printer) -> str:
        slots = [":" if slot else "None" for slot in self.args[1:]]
        return f"{self.receiver(printer)}[..., {', '.join(slots[slots.index('None') :])}]"


class length(Operation):
    """length(x, axis)"""

    def code(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}.shape[{self.args[1]}]"


class item(Operation):
    """item(results, place)"""

    def code(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}[{self.args[1]}]"


class matmul(Operation):
    precedence = PRECEDENCE["Mul"]

    def code(self, printer: Printer) -> str:
        return " @ ".join(printer.parenthesize(arg, self.precedence) for arg in self.args)


class einsum(Operation):
    """einsum(*operands, subscripts)"""

    def code(self, printer: Printer, **options: str) -> str:
        *operands, subscripts = self.args
        return printer.call(f"{printer._module}.einsum", f'"{subscripts}"', *operands, **options)

    def _numpycode(self, printer: Printer) -> str:
        """NumPy hands matrix products to BLAS only if it is told to plan."""
        inputs = str(self.args[-1]).replace(".", "").partition("->")[0].split(",")
        has_products = len({*"".join(inputs)}) > max(map(len, inputs))
        return self.code(printer, optimize="True") if has_products else self.code(printer)


class Reduction(Operation):
    """Of an array along an axis."""

    method: str

    def code(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}.{self.method}({self.args[1]})"

    def _torchcode(self, printer: Printer) -> str:
        """PyTorch's `max` gives the places too."""
        return f"{self.receiver(printer)}.{type(self).__name__}({self.args[1]})"


class sum(Reduction):
    method = "sum"


class prod(Reduction):
    method = "prod"


class amax(Reduction):
    method = "max"


class amin(Reduction):
    method = "min"


class Creation(Operation):
    """A new array, with the precision and on the device of the first argument."""

    def options(self, like: str) -> dict[str, str]:
        return {"dtype": f"{like}.dtype"}

    def code(self, printer: Printer, **options: str) -> str:
        function = f"{printer._module}.{type(self).__name__}"
        return printer.call(function, *self.args[1:], **self.options(self.receiver(printer)), **options)

    def _torchcode(self, printer: Printer) -> str:
        return self.code(printer, device=f"{self.receiver(printer)}.device")


class eye(Creation):
    pass


class zeros(Creation):
    pass


class full(Creation):
    pass


class arange(Creation):
    """Of integers, as labels are."""

    def options(self, like: str) -> dict[str, str]:
        return {}


class astype(Operation):
    """astype(x, like)"""

    def code(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}.astype({self.args[1]}.dtype)"

    def _torchcode(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}.to({self.args[1]}.dtype)"


class LinearAlgebra(Operation):
    def code(self, printer: Printer) -> str:
        return printer.call(f"{printer._module}.linalg.{type(self).__name__}", *self.args)


class det(LinearAlgebra):
    pass


class slogdet(LinearAlgebra):
    """The sign of the determinant, and the logarithm of its size."""


class Helper(Operation):
    """One whose source goes into the generated module."""

    def code(self, printer: Printer) -> str:
        name = f"_{type(self).__name__}"
        printer.helpers |= (needed := sources(name, printer._module, printer._module_format(printer._module)))
        if any("math." in source for source in needed):
            printer.imports.add("import math")
        return printer.call(name, *(f'"{arg}"' if isinstance(arg, Str) else arg for arg in self.args))


class others(Helper):
    pass


class inverse(Helper):
    pass


class strict_inverse(Helper):
    pass


class typical(Helper):
    pass


class weighted(Helper):
    """weighted(weights, values, subscripts)"""


class adjugate(Helper):
    pass


class outer(Helper):
    """outer(weights, *factors, subscripts)"""


class sum_in_blocks(Helper):
    """sum_in_blocks(term, *arrays), where `term` names an element-wise function."""


class resummed(Helper):
    """resummed(quick, sizes, term, *arrays). What it redoes depends on the data, so it is for NumPy alone."""
