"""The car in the kernel, one module per part.

A part's module holds its formulas and its fields: `Spec` and `SpecPerWheel` for its constants, each with the
rule that takes it from the settings, and `State` and `StatePerWheel` for what changes. `state` joins them.
"""
