"""Fast array math from plain Python: put `@opsmith.fuse` on a NumPy function."""

from opsmith.explanation import explain
from opsmith.fusion import fuse
from opsmith.operators.activations import elu, leaky_relu, relu, sigmoid, smooth_l1, softplus
from opsmith.operators.arithmetic import (
    absolute,
    add,
    conjugate,
    copysign,
    deg2rad,
    degrees,
    divide,
    divmod,
    fabs,
    float_power,
    floor_divide,
    fmax,
    fmin,
    fmod,
    gcd,
    heaviside,
    lcm,
    maximum,
    minimum,
    multiply,
    negative,
    positive,
    power,
    rad2deg,
    radians,
    reciprocal,
    remainder,
    sign,
    sqrt,
    square,
    subtract,
)
from opsmith.operators.floats import (
    ceil,
    floor,
    frexp,
    isfinite,
    isinf,
    isnan,
    ldexp,
    modf,
    nextafter,
    rint,
    signbit,
    spacing,
    trunc,
)
from opsmith.operators.logic import (
    bitwise_and,
    bitwise_count,
    bitwise_or,
    bitwise_xor,
    equal,
    greater,
    greater_equal,
    invert,
    left_shift,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    not_equal,
    right_shift,
)
from opsmith.operators.power_transforms import (
    batch_box_cox,
    box_cox,
    inv_box_cox,
    inv_yeo_johnson,
    yeo_johnson,
)
from opsmith.operators.selection import astype, clip, round, where
from opsmith.operators.transcendental import (
    arccos,
    arccosh,
    arcsin,
    arcsinh,
    arctan,
    arctan2,
    arctanh,
    cbrt,
    cos,
    cosh,
    digamma,
    erf,
    erfc,
    exp,
    exp2,
    expm1,
    gamma,
    gammaln,
    hypot,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logaddexp2,
    rsqrt,
    sin,
    sinh,
    tan,
    tanh,
)
from opsmith.runtime.threads import get_num_threads, set_num_threads

# NumPy's second names.
abs = absolute
acos = arccos
acosh = arccosh
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
bitwise_invert = invert
bitwise_not = invert
bitwise_left_shift = left_shift
bitwise_right_shift = right_shift
conj = conjugate
fix = trunc
mod = remainder
pow = power
true_divide = divide

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "asin", "asinh", "astype", "atan", "atan2", "atanh", "batch_box_cox",
    "bitwise_and", "bitwise_count", "bitwise_invert", "bitwise_left_shift", "bitwise_not",
    "bitwise_or", "bitwise_right_shift", "bitwise_xor", "box_cox", "cbrt", "ceil", "clip", "conj",
    "conjugate", "copysign", "cos", "cosh", "deg2rad", "degrees", "digamma", "divide", "divmod",
    "elu", "equal", "erf", "erfc", "exp", "exp2", "explain", "expm1", "fabs", "fix", "float_power",
    "floor", "floor_divide", "fmax", "fmin", "fmod", "frexp", "fuse", "gamma", "gammaln", "gcd",
    "get_num_threads", "greater", "greater_equal", "heaviside", "hypot", "inv_box_cox",
    "inv_yeo_johnson", "invert", "isfinite", "isinf", "isnan", "lcm", "ldexp", "leaky_relu",
    "left_shift", "less", "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logaddexp2",
    "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod", "modf",
    "multiply", "negative", "nextafter", "not_equal", "positive", "pow", "power", "rad2deg",
    "radians", "reciprocal", "relu", "remainder", "right_shift", "rint", "round", "rsqrt",
    "set_num_threads", "sigmoid", "sign", "signbit", "sin", "sinh", "smooth_l1", "softplus",
    "spacing", "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc", "where",
    "yeo_johnson",
]  # fmt: skip
