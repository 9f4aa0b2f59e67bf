"""Operations on whole arrays as SymPy functions, which print themselves for NumPy, JAX and PyTorch.

SymPy's own matrix expressions need two axes and their sizes. These arrays have any number of axes, counted from the
last, so that more may stand before them.
"""

import sympy as sp
from sympy.core.symbol import Str
from sympy.printing.precedence import PRECEDENCE

from derive.codegen.expressions import power
from derive.codegen.printers import Printer
from derive.codegen.tensors.helpers import sources


class Operation(sp.Function):
    def code(self, printer: Printer) -> str:
        raise NotImplementedError

    def _numpycode(self, printer: Printer) -> str:
        return self.code(printer)

    _jaxcode = _torchcode = _numpycode

    def receiver(self, printer: Printer) -> str:
        """The first argument, fit to stand before a dot or an index."""
        code = printer.doprint(self.args[0])
        is_primary = self.args[0].is_Symbol or (
            self.args[0].is_Function and not isinstance(self.args[0], matmul | power)
        )
        return code if is_primary else f"({code})"


class call(Operation):
    """call(*arguments, name) of a function that every library has, or of one of `helpers` if its name begins with _."""

    def code(self, printer: Printer) -> str:
        *arguments, name = self.args
        if not name.name.startswith("_"):
            return printer.call(f"{printer._module}.{name}", *arguments)
        printer.helpers |= (needed := sources(name.name, printer._module, printer._module_format(printer._module)))
        for module in "math", "itertools":
            if any(f"{module}." in source for source in needed):
                printer.imports.add(f"import {module}")
        return printer.call(name.name, *(f'"{arg}"' if isinstance(arg, Str) else arg for arg in arguments))


class moveaxis(Operation):
    """moveaxis(x, sources, destinations)"""

    def code(self, printer: Printer) -> str:
        return printer.call(f"{printer._module}.moveaxis", *self.args)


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


class apply(Operation):
    """apply(function, *arguments), of a function of the module's own."""

    def code(self, printer: Printer) -> str:
        return printer.call(str(self.args[0]), *self.args[1:])


class take(Operation):
    """take(x, place, axes after it)"""

    def code(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}[..., {printer.doprint(self.args[1])}{', :' * int(self.args[2])}]"


class windows(Operation):
    """windows(x, *specs), which may be a view. See `helpers`."""

    def code(self, printer: Printer) -> str:
        return call(*self.args, Str("_windows"), evaluate=False).code(printer)


class floor_divide(Operation):
    def code(self, printer: Printer) -> str:
        return f"(({printer.doprint(self.args[0])}) // {printer.parenthesize(self.args[1], PRECEDENCE['Mul'])})"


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


class reduce(Operation):
    """reduce(x, axis, method)"""

    def code(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}.{self.args[2]}({self.args[1]})"

    def _torchcode(self, printer: Printer) -> str:
        """PyTorch's `max` gives the places too."""
        method = {"max": "amax", "min": "amin"}.get(self.args[2].name, self.args[2])
        return f"{self.receiver(printer)}.{method}({self.args[1]})"


class along_axis(Operation):
    """along_axis(x, axis, word), for those of `words`."""

    def _jaxcode(self, printer: Printer) -> str:
        return self.code(printer, "jax.nn.{word}({x}, {axis})")

    def _torchcode(self, printer: Printer) -> str:
        is_norm = self.args[2].name == "norm"
        return self.code(
            printer, "torch.linalg.vector_norm({x}, dim={axis})" if is_norm else "torch.{word}({x}, {axis})"
        )

    def code(self, printer: Printer, spelling: str = "") -> str:
        if self.args[2].name == "mean":
            return f"{self.receiver(printer)}.mean({self.args[1]})"
        return spelling.format(x=printer.doprint(self.args[0]), axis=self.args[1], word=self.args[2])


class formatted(Operation):
    """formatted(*lengths, template) is a number, worked out in Python."""

    def code(self, printer: Printer) -> str:
        *lengths, template = self.args
        text = template.name.format(*(printer.parenthesize(length, PRECEDENCE["Pow"]) for length in lengths))
        return f"({text})" if " " in template.name else text


class new(Operation):
    """new(like, function, *arguments) has the precision and the device of `like`. A range is of integers."""

    def code(self, printer: Printer, **options: str) -> str:
        _, function, *arguments = self.args
        dtype = {} if function.name == "arange" else {"dtype": f"{self.receiver(printer)}.dtype"}
        return printer.call(f"{printer._module}.{function}", *arguments, **dtype, **options)

    def _torchcode(self, printer: Printer) -> str:
        return self.code(printer, device=f"{self.receiver(printer)}.device")


class astype(Operation):
    """astype(x, like)"""

    def code(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}.astype({self.args[1]}.dtype)"

    def _torchcode(self, printer: Printer) -> str:
        return f"{self.receiver(printer)}.to({self.args[1]}.dtype)"
