"""Serves a nextclose model from plain TensorFlow. Usage: python plain_tensorflow.py TICKER..."""

import sys

import tensorflow as tf

import nextclose

inputs = nextclose.model_inputs(sys.argv[1:])
saved = tf.saved_model.load(inputs.saved_model)
answer = saved.signatures["serving_default"](**{name: tf.constant(array) for name, array in inputs.arrays.items()})

for ticker, day, steps in zip(inputs.tickers, inputs.as_of, answer["price_quantiles"].numpy(), strict=True):
    for level, price in zip(answer["levels"].numpy(), steps[0], strict=True):
        print(f"{ticker} after {day}: {level:.1%} {price:.2f}")
