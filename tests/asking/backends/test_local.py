"""Real small models, in this process and behind `transformers serve`."""

import asyncio
import socket
import subprocess
import sys
import time
from contextlib import suppress
from threading import Event
from urllib.request import urlopen

import pytest
import torch
import transformers

import bbh_robust
from bbh_robust import Model, UsageError
from bbh_robust.asking.backends.contract import PromptTooLongError
from bbh_robust.asking.backends.generation import Generator
from bbh_robust.asking.backends.local import LocalBackend
from bbh_robust.core.records import Request
from tests.product import SMALL

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
TWO_PART = "google/flan-t5-small"
PREFIX = "Answer each question briefly.\n\nQ: What is the capital of Spain?\nA: Madrid\n\nQ: "
QUESTIONS = [
    "What is the capital of France?",
    "Name a red fruit.",
    "Count from one to twenty.",
    "Is ice cold? Yes or no.",
]
GREEDY = {"max_tokens": 14, "temperature": 0}


def generator(name, is_complete=lambda text: False, **settings):
    return Generator(name, Model(name=f"hf:{name}", **settings), is_complete, Event())


def plainly(name, prompts):
    """One at a time, as transformers' own docs do it."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    kind = transformers.AutoModelForCausalLM if name == CHAT else transformers.AutoModelForSeq2SeqLM
    network = kind.from_pretrained(name, dtype=torch.float32)
    for prompt in prompts:
        messages = [{"role": "user", "content": prompt}]
        if name == CHAT:
            inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        else:
            inputs = tokenizer(prompt, return_tensors="pt")
        length = inputs["input_ids"].shape[1]
        output = network.generate(**inputs, max_new_tokens=GREEDY["max_tokens"], do_sample=False)[0]
        yield tokenizer.decode(output[length if name == CHAT else 0 :], skip_special_tokens=True), length


@pytest.mark.parametrize("name", [CHAT, TWO_PART])
def test_batches_with_a_shared_prefix_give_the_replies_of_plain_generation(name):
    prompts = [
        f"{start}{question}\nA:" for start in (PREFIX, PREFIX.replace("Spain", "Peru")) for question in QUESTIONS
    ]

    async def ask_all():
        backend = LocalBackend(Model(name=f"hf:{name}"), lambda text: False)
        requests = [Request(prompt, GREEDY["max_tokens"], shared_prefix=len(PREFIX) - 1) for prompt in prompts]
        replies = await asyncio.gather(*map(backend.ask, requests))
        await backend.aclose()
        return replies

    replies = asyncio.run(ask_all())
    assert [(reply.text, reply.prompt_tokens) for reply in replies] == list(plainly(name, prompts))
    assert not all(reply.truncated for reply in replies)


def test_replies_are_the_same_without_the_private_apis_of_torch_and_transformers(monkeypatch):
    requests = [Request(PREFIX + question, 0) for question in QUESTIONS]
    fast = generator(CHAT).answer(requests, GREEDY)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None)
    monkeypatch.setattr("bbh_robust.asking.backends.prefix_cache._RoomyLayer", None)
    assert generator(CHAT).answer(requests, GREEDY) == fast


def test_generation_stops_at_a_complete_answer_a_stop_string_or_the_limit():
    counting = generator(CHAT, lambda text: "8" in text, completions=True)
    request = Request("1, 2, 3, 4, 5,", 0)
    assert counting.answer([request], GREEDY)[0][:2] == (" 6, 7, 8", False)
    assert counting.answer([request], GREEDY | {"stop": [", 7"]})[0][:2] == (" 6", False)
    assert counting.answer([request], GREEDY | {"max_tokens": 3})[0][:2] == (" 6,", True)


def test_a_prompt_that_does_not_fit_is_an_error_and_spoils_no_other():
    small = generator(TWO_PART, context=20)
    short, long = Request("word " * 18, 0), Request("word " * 21, 0)
    assert len(small.answer([short, long], GREEDY)) == 1
    assert isinstance(small.answer([long, short], GREEDY)[0], PromptTooLongError)


def test_the_batch_is_halved_when_memory_runs_out():
    cramped = generator(TWO_PART)

    def allocate(module, arguments):
        if len(arguments[0]) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")

    cramped._network.lm_head.register_forward_pre_hook(allocate)
    assert len(cramped.answer([Request(f"What is {number} + 1?", 0) for number in range(8)], GREEDY)) == 2


def test_new_weights_in_the_same_folder_are_asked_again(in_tmp):
    transformers.AutoTokenizer.from_pretrained(CHAT).save_pretrained("mine")
    config = transformers.LlamaConfig(
        vocab_size=49152, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1
    )
    from_store = []
    for retrained in (True, False, True):
        if retrained:
            transformers.LlamaForCausalLM(config).save_pretrained("mine")
        from_store.append(
            bbh_robust.run(model="hf:mine", max_tokens=2, **SMALL | {"limit": 1}).summary.info.usage[0].from_store
        )
    assert from_store == [0, 2, 0]


def test_a_model_that_does_not_exist_is_named(in_tmp):
    with pytest.raises(UsageError, match=r"'\./nowhere' is no folder"):
        bbh_robust.run(model="hf:./nowhere", **SMALL)


@pytest.fixture(scope="module")
def real_server():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    serve = ["serve", CHAT, "--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen([sys.executable, "-m", "transformers.cli.transformers", *serve]) as process:
        try:
            deadline = time.monotonic() + 240
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(OSError):
                    urlopen(f"http://127.0.0.1:{port}/health", timeout=2).close()
                    break
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_a_real_server_gives_the_same_replies_by_both_paths_as_the_model_does_here(real_server, in_tmp):
    models = [
        {"name": CHAT, "api_base": real_server},
        {"name": f"openai/{CHAT}", "provider_base": real_server},
        f"hf:{CHAT}",
    ]
    report = bbh_robust.run(model=models, max_tokens=6, concurrency=1, **SMALL | {"limit": 1})
    replies = [(line["reply"].strip(), line["prompt_tokens"]) for line in report.cases()]
    assert report.complete
    assert all(text for text, _ in replies)
    assert replies[:2] == replies[2:4] == replies[4:]
    with pytest.raises(UsageError, match="It offers"):
        bbh_robust.run(model="nobody/nothing", api_base=real_server, **SMALL)
