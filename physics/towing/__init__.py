"""Cars with trailers: their step, their placing, and how a fleet takes them on."""
