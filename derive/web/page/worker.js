// Python, off the page's thread. The first message says where the runtime is; each later one is a request.

let call;

self.onmessage = async ({ data }) => {
  try {
    if (call) {
      postMessage({ reply: call(data) });
    } else {
      call = await start(data);
      postMessage({ ready: true });
    }
  } catch (error) {
    report(error);
  }
};

// After an exception of Python's own, which has a `type`, the engine is still sound.
const report = (error) => postMessage({ crash: String(error).trim().split("\n").at(-1), isSound: Boolean(error.type) });

async function start(runtime) {
  self.fetch = unzipping(self.fetch);
  const [pyodide, packages, derive] = await Promise.all([
    import(`${runtime}pyodide/pyodide.mjs`).then(({ loadPyodide }) => loadPyodide()),
    bytesOf(`${runtime}packages.zip`),
    bytesOf("derive.zip"),
  ]);
  pyodide.FS.writeFile("/packages.zip", packages, { canOwn: true });
  pyodide.FS.writeFile("/derive.zip", derive, { canOwn: true });
  return pyodide.runPython(`
    import gc, sys, zipfile

    gc.set_threshold(200_000)  # as in the command
    with zipfile.ZipFile("/packages.zip") as archive:  # only compiled code cannot be imported from a zip file
        compiled = tuple({name.split("/")[0] + "/" for name in archive.namelist() if name.endswith(".so")})
        archive.extractall("/site", [name for name in archive.namelist() if name.startswith(compiled)])
    sys.path += ["/site", "/derive.zip", "/packages.zip"]

    from derive.web.engine import call
    call
  `);
}

const bytesOf = async (address) => new Uint8Array(await (await fetch(address)).arrayBuffer());

// The large files are on the host as NAME.gzip. Pyodide asks for its own by itself, so fetch is taught to find them.
function unzipping(plain) {
  let loaded = 0;
  function count(chunk, stream) {
    postMessage({ loaded: (loaded += chunk.length) });
    stream.enqueue(chunk);
  }
  return async (address, options) => {
    if (!/\.(wasm|zip)$/.test(address)) return plain(address, options);
    try {
      const response = await plain(`${address}.gzip`);
      if (!response.ok) throw new Error(`${response.status} for ${address}.gzip`);
      const counted = response.body.pipeThrough(new TransformStream({ transform: count }));
      const bytes = await new Response(counted.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
      return new Response(bytes, { headers: { "Content-Type": "application/wasm" } });
    } catch (error) {
      report(error); // Pyodide would wait for ever
      throw error;
    }
  };
}
