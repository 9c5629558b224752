"""Gets each request answered once: from the store, or from the model, with retries and within the limits."""

from bbh_robust.asking.asker import Asker, Job
from bbh_robust.asking.engine import Engine
from bbh_robust.asking.halt import Cause, Halt

__all__ = ["Asker", "Cause", "Engine", "Halt", "Job"]
