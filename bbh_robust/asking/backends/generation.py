"""Batched generation with transformers."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import torch
import transformers

from bbh_robust.asking.backends.contract import FatalError, ModelError, PromptError, PromptTooLongError
from bbh_robust.asking.backends.cpu_kernels import use_fastest_kernels
from bbh_robust.asking.backends.http_errors import brief
from bbh_robust.asking.backends.prefix_cache import CACHE_ARGUMENT, PrefixCache, can_share_prefix, common_start
from bbh_robust.core.records import Reply, Request
from bbh_robust.settings.model import Model

_OUR_SETTINGS = ("max_tokens", "temperature", "system", "completions", "stop", "context")
_OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|not enough memory", re.I)
_UNDECLARED_CONTEXT = 2048  # For models such as T5, whose positions are relative and have no hard limit.
_MOST_PADDING = 1.3  # A batch ends where padding would add more than this to the tokens to be read.


class Generator:
    def __init__(self, source: str, model: Model, is_complete: Callable[[str], bool], cancelled: Event) -> None:
        self._model = model
        self._is_complete = is_complete
        self._cancelled = cancelled
        self._tokenizer, self._network = _load(source)
        config, device = self._network.config, self._network.device
        self.hardware = {"device": device.type, "dtype": str(self._network.dtype).removeprefix("torch.")}
        self._batch_size = model.batch_size or (16 if device.type == "cpu" else 64)
        self._two_part = bool(config.is_encoder_decoder)
        declared = getattr(config.get_text_config(), "max_position_embeddings", None)
        self._context: int = model.context or declared or _UNDECLARED_CONTEXT
        ends = self._network.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id} - {None}
        self._pad = self._tokenizer.pad_token_id or 0
        self._plain_cache = can_share_prefix(config)
        self._prefix = PrefixCache(self._network)

    def answer(self, requests: Sequence[Request], decoding: Mapping[str, Any]) -> Sequence[Reply | ModelError]:
        """Answers the first request, and as many after it as make a good batch."""
        prompts = [self._encode(request) for request in requests[: self._batch_size]]
        if len(prompts[0]) >= self._context:
            too_long = f"the prompt has {len(prompts[0])} tokens, and the model's context holds {self._context}"
            return [PromptTooLongError(too_long)]
        prompts = self._good_batch(prompts, decoding["max_tokens"])
        try:
            with torch.inference_mode():
                return self._generate(prompts, decoding)
        except (RuntimeError, MemoryError) as error:
            if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
                raise
        torch.cuda.empty_cache()
        if len(prompts) == 1:
            return [PromptError(f"memory ran out on a single prompt of {len(prompts[0])} tokens")]
        self._batch_size = len(prompts) // 2
        return self.answer(requests, decoding)

    def _encode(self, request: Request) -> list[int]:
        if self._model.completions or not self._tokenizer.chat_template:
            return list(self._tokenizer.encode(request.as_text()))
        text = self._tokenizer.apply_chat_template(request.as_messages(), tokenize=False, add_generation_prompt=True)
        return list(self._tokenizer.encode(text, add_special_tokens=False))  # The template has put them in.

    def _decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def _room(self, prompt: list[int], max_tokens: int) -> int:
        return max_tokens if self._two_part else min(max_tokens, self._context - len(prompt))

    def _good_batch(self, prompts: list[list[int]], max_tokens: int) -> list[list[int]]:
        for count in range(2, len(prompts) + 1):
            lengths = [len(prompt) for prompt in prompts[:count]]
            wasteful = max(lengths) * count > _MOST_PADDING * sum(lengths)
            # A reply must not be cut short because a longer prompt shares its batch.
            cramped = len({self._room(prompt, max_tokens) for prompt in prompts[:count]}) > 1
            if wasteful or cramped or max(lengths) >= self._context:
                return prompts[: count - 1]
        return prompts

    def _generate(self, prompts: list[list[int]], decoding: Mapping[str, Any]) -> list[Reply]:
        room = self._room(prompts[0], decoding["max_tokens"])
        # Some chat templates open the thinking block themselves. Unmarked, a draft inside it would pass for the answer.
        opening = "<think>" if self._tokenizer.decode(prompts[0][-6:]).rstrip().endswith("<think>") else ""
        rows = [_Row(opening, self._decode, self._ends, decoding.get("stop", ()), self._is_complete) for _ in prompts]
        tokens, mask, cache = self._inputs(prompts)
        options = {name: value for name, value in decoding.items() if name not in _OUR_SETTINGS}
        if decoding["temperature"]:
            options = {"do_sample": True, "temperature": decoding["temperature"], **options}
        options = {"do_sample": False, "pad_token_id": self._pad, **options, "num_beams": 1, "use_cache": True}
        active = rows
        while True:
            output = self._network.generate(
                tokens,
                attention_mask=mask,
                max_new_tokens=room - len(active[0].tokens),
                stopping_criteria=[_Watcher(active, self._cancelled, regroup=self._plain_cache)],
                return_dict_in_generate=True,
                **({CACHE_ARGUMENT: cache} if cache else {}),
                **options,
            )
            going = [position for position, row in enumerate(active) if not row.done and len(row.tokens) < room]
            if self._cancelled.is_set():
                raise FatalError("stopped")
            if not going or not self._plain_cache:
                break
            # Go on without the rows that have finished.
            cache, kept = output[CACHE_ARGUMENT], torch.tensor(going, device=mask.device)
            cache.batch_select_indices(kept)
            tokens = output.sequences[kept]
            mask = torch.nn.functional.pad(mask[kept], (0, tokens.shape[1] - mask.shape[1]), value=1)
            active = [active[position] for position in going]
        return [
            Reply(row.text, not row.done, len(prompt), len(row.tokens), 0.0)
            for row, prompt in zip(rows, prompts, strict=True)
        ]

    def _inputs(self, prompts: list[list[int]]) -> tuple[torch.Tensor, torch.Tensor, Any]:
        """The tokens, their mask and the shared prefix's cache. Padding goes between the prefix and the rest."""
        shared = common_start([prompt[:-1] for prompt in prompts]) if self._plain_cache else []
        width = max(map(len, prompts))
        tokens, mask = [], []
        for prompt in prompts:
            cut, gap = len(prompt) if self._two_part else len(shared), width - len(prompt)
            tokens.append(prompt[:cut] + [self._pad] * gap + prompt[cut:])
            mask.append([1] * cut + [0] * gap + [1] * (len(prompt) - cut))
        cache = self._prefix.for_batch(shared, len(prompts)) if shared else None
        device = self._network.device
        return torch.tensor(tokens, device=device), torch.tensor(mask, device=device), cache


@dataclass
class _Row:
    """One reply while it is being generated."""

    opening: str
    decode: Callable[[list[int]], str]
    ends: set[int]
    stops: Sequence[str]
    is_complete: Callable[[str], bool]
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    done: bool = False

    def add(self, token: int) -> None:
        if self.done:
            return
        self.tokens.append(token)
        self.text = self.opening + self.decode(self.tokens)
        self.done = token in self.ends or self.is_complete(self.text)
        if self.text.count("<think>") <= self.text.count("</think>"):
            for stop in self.stops:
                if (at := self.text.find(stop, self.text.rfind("</think>") + 1)) >= 0:
                    self.text, self.done = self.text[:at], True


class _Watcher:
    """Tells `generate` which rows have finished, and halts it where a smaller batch would be faster."""

    def __init__(self, rows: list[_Row], cancelled: Event, *, regroup: bool) -> None:
        self._rows, self._cancelled, self._regroup = rows, cancelled, regroup

    def __call__(self, input_ids: torch.Tensor, scores: object, **_: object) -> torch.Tensor:
        for row, token in zip(self._rows, input_ids[:, -1].tolist(), strict=True):
            row.add(token)
        done = [row.done for row in self._rows]
        halt = self._cancelled.is_set() or (self._regroup and sum(done) * 4 >= len(done))
        return torch.tensor([halt or each for each in done], device=input_ids.device)


def _load(source: str) -> tuple[Any, Any]:
    library: Any = transformers
    library.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        library.logging.disable_progress_bar()
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        two_part = library.AutoConfig.from_pretrained(source, trust_remote_code=False).is_encoder_decoder
        kind = library.AutoModelForSeq2SeqLM if two_part else library.AutoModelForCausalLM
        # In half precision a CPU is slow, and greedy answers move with the batch size.
        network = kind.from_pretrained(source, dtype=torch.float32 if device == "cpu" else "auto")
        if device == "cpu":
            use_fastest_kernels(network)
        return library.AutoTokenizer.from_pretrained(source), network.to(device).eval()
    except Exception as error:
        raise FatalError(
            f"cannot load it as a text-generating model ({brief(str(error))}). Check the name, or serve it: --api-base."
        ) from None
