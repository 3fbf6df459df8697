"""What users call: each operator is a formula, a typing rule and a docstring."""
