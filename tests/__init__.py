from nextclose.models import runtime

# As the command does, before NumPy loads: the number of threads changes the last digits of a fit.
runtime.claim_process()
