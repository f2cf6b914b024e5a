"""Seconds of neuralforecast's `predict` on a long table of closes. It runs in .venv-peer. Usage: peer.py TABLE"""

import logging
import statistics
import sys
import timeit

import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import MQLoss
from neuralforecast.models import LSTM

logging.disable(logging.WARNING)
frame = pd.read_parquet(sys.argv[1])
quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False, "accelerator": "cpu"}
model = LSTM(
    h=10,
    input_size=60,
    loss=MQLoss(level=[50, 80, 95]),
    max_steps=20,
    num_lr_decays=1,
    start_padding_enabled=True,
    **quiet,
)
forecaster = NeuralForecast([model], freq="B")
forecaster.fit(frame)
forecaster.predict(frame)
print(statistics.median(timeit.repeat(lambda: forecaster.predict(frame), number=1, repeat=3)))
