"""The built-in models. `packing` opens them."""

DEFAULT = "accurate"
