"""LLVM IR as text: one expression emitter, and the loops around it."""
