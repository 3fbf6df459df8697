"""Immutable expression graphs: nodes, primitives, simplification and operators."""
