import os

# As the command does, before NumPy loads: the number of threads changes the last digits of a fit.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
