# As the command does, before NumPy loads: the number of threads changes the last digits of a fit.
from nextclose.models.runtimes.process import claim_process

claim_process()
