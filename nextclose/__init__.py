"""Ten-day stock forecasts with bands that hold."""

import os

# Read once, when TensorFlow is first imported, whichever module does that.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN is no faster on layers this small, and announces itself whatever the log level.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Small layers run faster side by side than each split across cores, and sums then have one order.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ["KERAS_BACKEND"] = "tensorflow"
