"""Ten-day stock forecasts with bands that hold."""

import os

# Read once, when TensorFlow is first imported, whichever module does that.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN is no faster on layers this small, and announces itself whatever the log level.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ["KERAS_BACKEND"] = "tensorflow"
