"""An example trainer, for what `foldex export` writes. The runtime never imports it."""
