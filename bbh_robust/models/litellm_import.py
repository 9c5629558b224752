"""Imports litellm without its side effects."""

import logging
import os
import warnings
from functools import cache
from typing import Any


@cache
def import_litellm() -> Any:
    # Left alone it fetches tables from the internet, loads a stray .env, and prints banners on standard output.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)  # Its log lines can quote a key.
    warnings.filterwarnings("ignore", category=UserWarning, module="pydantic")  # About its own types.
    return litellm
