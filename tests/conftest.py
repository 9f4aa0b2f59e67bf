"""Settings for the whole suite."""

import gc

# With PyTorch and JAX loaded, Python's default spends a tenth of the run on collections that find nothing.
gc.set_threshold(200_000)
