"""The functions of a pickled custom op. The pickles refer to them by these names."""

import numpy as np


def product(attributes, inputs):
    return inputs[0] * inputs[1]


def total(attributes, inputs):
    return np.int32(inputs[0].sum() * attributes["times"])


def one_scalar(attributes, inputs):
    return [()]


def one_integer(attributes, inputs):
    return ["int32"]
