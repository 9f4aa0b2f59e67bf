"""The compiler: traces and matrix products as vector instructions, by llvmlite. It is loaded when first needed."""
