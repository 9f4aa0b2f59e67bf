// node compile.mjs RUNTIME FOLDER: beside each Python file in FOLDER, its bytecode for the Pyodide in RUNTIME.
// Without it, every visit would spend seconds compiling.
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [runtime, folder] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(runtime, "pyodide.mjs")));
const pyodide = await loadPyodide({ env: { PYTHONNODEBUGRANGES: "1" } }); // no columns for tracebacks
pyodide.mountNodeFS("/site", folder);
pyodide.runPython(`
from pathlib import Path
from py_compile import PycInvalidationMode, compile

UNCHECKED = PycInvalidationMode.UNCHECKED_HASH
for path in Path("/site").rglob("*.py"):
    level = 0 if path.parts[2] in ("derive", "docutils", "pyodide", "_pyodide") else 2  # 2 drops docstrings
    compile(path, path.with_suffix(".pyc"), doraise=True, optimize=level, invalidation_mode=UNCHECKED)
`);
