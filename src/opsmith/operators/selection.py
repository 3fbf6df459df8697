"""NumPy's elementwise functions that are not ufuncs."""

from opsmith.interop.numpy import functions
from opsmith.operators.define import public

where = public(functions.where)
clip = public(functions.clip)
astype = public(functions.astype)
round = public(functions.round)
