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

const report = (error) => postMessage({ crash: String(error).trim().split("\n").at(-1) });

async function start(runtime) {
  self.fetch = unzipping(self.fetch);
  const archives = Promise.all([`${runtime}packages.zip`, "derive.zip"].map(bytesOf));
  const { loadPyodide } = await import(`${runtime}pyodide/pyodide.mjs`);
  const [pyodide, buffers] = await Promise.all([loadPyodide(), archives]);
  for (const buffer of buffers) pyodide.unpackArchive(buffer, "zip", { extractDir: "/site" });
  return pyodide.runPython(`
    import gc, sys

    gc.set_threshold(200_000)  # as in the command
    sys.path.append("/site")
    from derive.web.engine import call
    call
  `);
}

const bytesOf = async (address) => (await fetch(address)).arrayBuffer();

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
