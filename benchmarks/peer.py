"""Seconds of neuralforecast's LSTM and NHITS on a long table of closes. It runs in .venv-peer. Usage: peer.py TABLE"""

import logging
import statistics
import sys
import timeit
from functools import partial

import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import MQLoss
from neuralforecast.models import LSTM, NHITS

logging.disable(logging.WARNING)
frame = pd.read_parquet(sys.argv[1])
quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False, "accelerator": "cpu"}
settings = {"h": 10, "input_size": 60, "max_steps": 20, "num_lr_decays": 1, "start_padding_enabled": True}
seconds = []
for kind in (LSTM, NHITS):
    forecaster = NeuralForecast([kind(loss=MQLoss(level=[50, 80, 95]), **settings, **quiet)], freq="B")
    forecaster.fit(frame)
    seconds.append(statistics.median(timeit.repeat(partial(forecaster.predict, frame), number=1, repeat=6)[1:]))
print(*seconds)
