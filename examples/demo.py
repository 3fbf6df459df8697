"""A first look at opsmith: a built-in operator and a fused formula, checked and timed.

The data come with scikit-learn. The table is Breast Cancer Wisconsin (Diagnostic), by William H.
Wolberg, W. Nick Street and Olvi L. Mangasarian. The photograph is china.jpg, by danielbuechele on
Flickr, under CC BY 2.0.
"""

import statistics
import timeit

import numpy as np
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_sample_image

import opsmith as ops


def numpy_box_cox(data, lambda1, lambda2):
    """What `ops.batch_box_cox` computes, with one pair of lambdas for each column."""
    logarithm = np.log(np.maximum(data + lambda2, 1e-6))
    is_zero = lambda1 == 0
    powered = np.expm1(lambda1 * logarithm) / np.where(is_zero, 1, lambda1)
    return np.where(is_zero, logarithm, powered)


def brighten(pixels, gains):
    """Expose each colour of an sRGB image by its gain, rolling the highlights off softly."""
    light = np.where(pixels <= 0.04045, pixels / 12.92, ((pixels + 0.055) / 1.055) ** 2.4)
    light = np.tanh(gains * light)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


# This is all it takes. `@ops.fuse` above the `def` does the same.
fused_brighten = ops.fuse(brighten)


def unskew_table():
    table = load_breast_cancer().data
    shifts = 0.01 * table.mean(axis=0)  # some measurements are zero
    powers = np.array([stats.boxcox(column)[1] for column in (table + shifts).T]).round(1)

    print(f"batch_box_cox on the breast-cancer table: {table.shape}, {table.dtype}")
    result = compare(ops.batch_box_cox, numpy_box_cox, table, powers, shifts)
    before, after = (np.abs(stats.skew(each)).mean() for each in (table, result))
    print(f"  the columns' mean skew falls from {before:.2f} to {after:.2f}\n")


def brighten_photograph():
    pixels = load_sample_image("china.jpg").astype(np.float32) / 255
    gains = np.array([2.2, 2.0, 1.7], np.float32)

    print(f"A fused NumPy formula on the photograph: {pixels.shape}, {pixels.dtype}")
    result = compare(fused_brighten, brighten, pixels, gains)
    print(f"  the mean brightness rises from {pixels.mean():.2f} to {result.mean():.2f}\n")


def compare(ours, with_numpy, *arguments):
    """Check that the two functions agree, print their times, and return our result."""
    result, expected = ours(*arguments), with_numpy(*arguments)  # our first call compiles
    tolerance = 20 * np.finfo(expected.dtype).eps
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance, strict=True)
    print(f"  matches NumPy: the largest difference is {np.abs(result - expected).max():.1e}")

    slow, fast = microseconds(with_numpy, arguments), microseconds(ours, arguments)
    print(f"  NumPy {slow:,.0f} us, opsmith {fast:,.0f} us: {slow / fast:.1f} times as fast")
    return result


def microseconds(function, arguments):
    return 1e6 * statistics.median(
        timeit.repeat(lambda: function(*arguments), number=1, repeat=100)
    )


if __name__ == "__main__":
    print(f"Threads: {ops.get_num_threads()}\n")
    unskew_table()
    brighten_photograph()
