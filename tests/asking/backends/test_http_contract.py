"""One contract for both HTTP paths: straight to an --api-base, and through litellm."""

import asyncio
import time

import pytest
from aiohttp import web

import bbh_robust
from bbh_robust import UsageError
from tests.product import SMALL
from tests.scripted_server import completion, failure

pytestmark = pytest.mark.usefixtures("brisk_retries")
KEY = "unusual-0123456789abcdef"


@pytest.fixture(params=["direct", "litellm"])
def ask(request, server):
    """Asks one question, and gives the report and its line."""

    def ask(script=None, **options):
        server.script = script or server.script
        model = {"name": "tiny", "api_base": server.url}
        if request.param == "litellm":
            model = {"name": "openai/tiny", "provider_base": server.url}
        model["api_key_env"] = options.pop("api_key_env", None)
        report = bbh_robust.run(model=model, **SMALL | {"limit": 1, "perturb": "none"} | options)
        return report, next(report.cases())

    return ask


def test_a_reply_arrives_with_its_usage_and_the_settings_sent(ask, server):
    report, line = ask(system="Be brief.", max_tokens=77, params={"top_p": 0.5}, price=(1, 10))
    body = server.calls[0].body
    assert (server.calls[0].path, body["model"]) == ("/v1/chat/completions", "tiny")
    assert body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert (body["max_tokens"], body["temperature"], body["top_p"], body.get("stop")) == (77, 0, 0.5, None)
    assert (line["reply"], line["prompt_tokens"], line["completion_tokens"]) == ("Answer: Yes", 100, 10)
    assert line["cost"] == pytest.approx(200e-6)
    assert [*report.signature.decoding.values()] == [
        {"max_tokens": 77, "temperature": 0, "top_p": 0.5, "system": "Be brief."}
    ]


def test_missing_usage_and_unknown_price_are_not_zero(ask):
    report, line = ask(lambda call: completion("Answer: Yes", usage=None))
    assert (line["prompt_tokens"], line["cost"], report.summary.info.usage[0].cost) == (None, None, None)


@pytest.mark.parametrize(
    ("response", "tag"),
    [
        (lambda: completion(None), "NO_ANSWER"),
        (lambda: completion(None, refusal="I cannot help with that."), "INVALID_ANSWER"),
        (lambda: completion("First we", "length"), "TRUNCATED"),
        (lambda: completion(None, "length", reasoning_content="The answer is Yes"), "TRUNCATED"),
        (lambda: completion("<think>The answer is Yes", "length"), "TRUNCATED"),
        (lambda: completion(None, "content_filter"), "ADAPTER_ERROR"),
        (lambda: failure(400, "This prompt is against our policy"), "ADAPTER_ERROR"),
        (lambda: failure(429, "Request too large for tiny on tokens per min (TPM)"), "ADAPTER_ERROR"),
        (lambda: failure(400, "The maximum context length is 9 tokens"), "ADAPTER_ERROR"),
    ],
)
def test_what_cannot_improve_is_tagged_after_one_call(ask, server, response, tag):
    assert ask(lambda call: response())[1]["failure"] == tag
    assert len(server.calls) == 1


def drop_connection(call):
    call.request.transport.abort()
    return web.Response()


async def hang(call):
    await asyncio.sleep(30)


@pytest.mark.parametrize(
    "fault",
    [
        lambda call: failure(429),
        lambda call: failure(500),
        lambda call: web.Response(status=502, text="<html>Bad gateway</html>"),
        lambda call: web.Response(text='{"choices": [', content_type="application/json"),
        lambda call: web.Response(text="<html>Hello</html>", content_type="text/html"),
        lambda call: web.json_response({"choices": []}),
        lambda call: completion("Answer: N", "abort"),
        drop_connection,
        hang,
    ],
)
def test_what_can_pass_is_tried_again(ask, server, fault):
    _, line = ask(lambda call: fault(call) if call.number == 0 else "Answer: Yes", timeout=2)
    assert (line["reply"], len(server.calls)) == ("Answer: Yes", 2)


def test_retries_end(ask, server):
    report, line = ask(lambda call: failure(500), retries=3)
    assert (line["failure"], line["passed"], len(server.calls), report.complete) == ("ADAPTER_ERROR", None, 4, False)


def test_retry_after_is_honoured(ask):
    times = []

    def script(call):
        times.append(time.monotonic())
        return "Answer: Yes" if call.number else failure(429, headers={"Retry-After": "0.4"})

    ask(script)
    assert times[1] - times[0] >= 0.4


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (lambda: failure(401, "Incorrect API key"), "key is missing or was refused"),
        (lambda: failure(429, "You exceeded your allowance", "insufficient_quota"), "quota is used up"),
        (lambda: failure(429, headers={"Retry-After": "7200"}), "120 minutes"),
        (lambda: failure(404, "The model `tiny` does not exist"), "offers: llama-small, llama-large"),
        (lambda: failure(400, "Invalid model name passed in"), "offers: llama-small, llama-large"),
    ],
)
def test_what_no_prompt_can_survive_stops_the_run(ask, server, response, message):
    with pytest.raises(UsageError, match=message):
        ask(lambda call: response(), limit=50, concurrency=2)
    assert len(server.calls) <= 2


def test_a_dead_server_stops_the_run(ask, server):
    server.stop()
    with pytest.raises(UsageError, match=r"cannot reach http://127\.0\.0\.1"):
        ask(limit=50)


def test_a_key_is_sent_only_when_named(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask()
    assert KEY not in str(list(server.calls[0].headers.values()))
    ask(api_key_env="OPENAI_API_KEY", no_cache=True)
    assert server.calls[1].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("echo", [lambda text: failure(400, text), completion])
def test_an_echoed_key_reaches_no_file(ask, monkeypatch, isolated_home, echo):
    monkeypatch.setenv("MINE", KEY)
    report, line = ask(lambda call: echo(f"You sent {KEY}"), api_key_env="MINE")
    assert "You sent [key]" in (line["error"] or line["reply"])
    assert not [
        path for path in [*report.folder.iterdir(), *isolated_home.iterdir()] if KEY.encode() in path.read_bytes()
    ]


def test_a_reasoning_model_needs_no_flags(ask, server):
    def script(call):
        if "max_tokens" in call.body:
            return failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in call.body:
            return failure(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return "Answer: Yes"

    for calls in (5, 5):  # The second run is all from the store, and still knows what was sent.
        report, _ = ask(script, limit=3, concurrency=1)
        assert len(server.calls) == calls
        assert [*report.signature.decoding.values()] == [{"max_completion_tokens": 16384}]


@pytest.mark.parametrize(
    "complaint",
    [
        "'max_tokens' or 'max_completion_tokens' is too large: 4096. The maximum context length is 2048 tokens",
        "A proxy's words. " * 20 + "Over the context length: 90 tokens of input and 4096 tokens for the completion",
    ],
    ids=["vllm", "sglang behind a proxy"],
)
def test_our_own_token_limit_gives_way_to_a_small_context(ask, complaint):
    _, line = ask(lambda call: failure(400, complaint) if "max_tokens" in call.body else "Answer: Yes")
    assert line["reply"] == "Answer: Yes"


def test_a_base_model_uses_the_completions_endpoint(ask, server):
    _, line = ask(lambda call: " So the answer is Yes.", completions=True)
    call = server.calls[0]
    assert (call.path, call.body["stop"], line["parsed_answer"]) == ("/v1/completions", ["\n\nQ:"], "Yes")
    assert call.prompt.endswith("\nA: Let's think step by step.")


@pytest.mark.parametrize(
    "change", [{"temperature": 0.5}, {"system": "Hi."}, {"max_tokens": 9}, {"params": {"seed": 1}}]
)
def test_a_setting_that_can_change_the_reply_asks_again(ask, server, change):
    ask()
    ask(metric="string", timeout=50, concurrency=3)
    assert len(server.calls) == 1
    ask(**change)
    assert len(server.calls) == 2


def test_a_stop_string_that_fires_inside_thinking_is_dropped(ask, server):
    whole = "<think>Like this one:\n\nQ: Is it so?</think> So the answer is Yes.\n\nQ: And this?\nA: No"
    _, line = ask(lambda call: whole.partition("\n\nQ:")[0] if call.body.get("stop") else whole, completions=True)
    assert (line["parsed_answer"], line["completion_tokens"], len(server.calls)) == ("Yes", 20, 2)


@pytest.mark.parametrize(("thinking", "answer"), [("It is so.\nAnswer: Yes", "Yes"), ("It is hard to see.", None)])
def test_a_reply_that_is_all_in_reasoning_content_is_warned_of(ask, thinking, answer):
    report, line = ask(lambda call: completion(None, reasoning_content=thinking))
    assert line["parsed_answer"] == answer
    assert "reasoning_content" in next(each.message for each in report.summary.warnings if each.kind == "only_thinking")
