"""The machinery of functional coverage, with closure and waivers. Each operation brings its bins from `convdv.ops`."""
