from hypothesis import settings

import foldex_ros  # noqa: F401  It must come before onnxruntime, to turn its telemetry off.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
