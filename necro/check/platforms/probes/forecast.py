"""Starts necro_forecast in the contract's own Python. Its one argument is the path of a job."""

import os
import sys

here = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, here)  # PYTHONSAFEPATH leaves it out
forecast = __import__("necro_forecast")
sys.path[:] = [entry for entry in sys.path if entry != here]
forecast.main(sys.argv[1])
