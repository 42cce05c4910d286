"""Models that write text."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, Self, TypedDict, Unpack, overload

from . import _native
from ._errors import Error, InvalidArgumentError, checked
from ._files import ModelInfo, PathLike, Weights, name_of
from ._json import plain
from ._native import Device
from ._progress import Reporter, ShowProgress
from ._results import Generation, Schema, ScoredToken, Token, ToolCallPiece
from ._tensors import device_of

Message = Mapping[str, Any]


class GenerateOptions(TypedDict, total=False):
    """What is not given comes from the model's generation_config.json."""

    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    seed: int | None
    stop: str | Sequence[str] | None
    logit_bias: dict[int, float] | None
    allowed_tokens: Sequence[int] | None
    end_tokens: Sequence[int] | None
    logprobs: int | None
    prompt_logprobs: int | None
    keep_special_tokens: bool | None
    model_settings: bool | None
    schema: Schema | None
    regex: str | None
    choice: Sequence[str] | None
    grammar: str | None
    adapter: str | None


class ChatOptions(GenerateOptions, total=False):
    tools: Sequence[Mapping[str, Any]] | None
    tool_choice: str | Mapping[str, Any] | None
    parallel_tool_calls: bool | None
    reasoning_effort: str | None
    chat_template_kwargs: dict[str, Any] | None
    continue_final_message: bool | None


class Reply:
    """A reply that is being written. Iterate over it for its tokens. Closing or dropping it stops the model."""

    def __init__(self, engine: _native.Engine, reply: _native.Reply, schema: Schema | None) -> None:
        self._reply = reply
        self._engine = engine
        self._schema = schema

    def __iter__(self) -> Iterator[Token]:
        return self

    def __next__(self) -> Token:
        self._wait(for_end=False)
        if (fields := self._reply.next()) is None:
            raise StopIteration
        id, text, reasoning, scores, pieces = fields
        calls = tuple(ToolCallPiece(*piece) for piece in pieces)
        return Token(id, text, reasoning, ScoredToken(*scores) if scores else None, calls)

    def result(self) -> Generation:
        """Waits for the end, and gives the whole reply."""
        self._wait(for_end=True)
        return Generation.of(self._reply.result(), self._schema)

    def close(self) -> None:
        """Ends the reply with what it has. Any thread may call this."""
        self._reply.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _wait(self, *, for_end: bool) -> None:
        try:
            while not self._reply.poll(for_end):
                pass
        except KeyboardInterrupt:
            self.close()
            raise


class Model:
    """What `load` gives. The requests of all threads that use it at once share its steps."""

    def __init__(self, model: _native.LanguageModel, parallel: int, progress: ShowProgress) -> None:
        self._model = model
        self._engine = _native.Engine(model, parallel)
        self._progress = progress
        self.info = ModelInfo(**model.info())
        self.device: Device = model.device()

    def __repr__(self) -> str:
        return f"<Model {self.info.model_type}, {self.info.parameters:,} parameters in {self.info.weights}>"

    @overload
    def generate(
        self, prompt: str | list[int], *, stream: Literal[True], **options: Unpack[GenerateOptions]
    ) -> Reply: ...
    @overload
    def generate(
        self, prompt: str | list[int], *, stream: Literal[False] = False, **options: Unpack[GenerateOptions]
    ) -> Generation: ...
    @overload
    def generate(
        self,
        prompt: list[str] | tuple[str, ...] | list[list[int]],
        *,
        stream: Literal[False] = False,
        **options: Unpack[GenerateOptions],
    ) -> list[Generation]: ...
    @overload
    def generate(
        self, prompt: str | list[int], *, stream: bool, **options: Unpack[GenerateOptions]
    ) -> Reply | Generation: ...
    def generate(self, prompt: Any, *, stream: bool = False, **options: Any) -> Any:
        """Continues a text, or a list of token ids, as it is. A list of those runs as one batch."""
        prompts, is_batch = batch_of(prompt, Integral)
        requests = [{"prompt" if isinstance(each, str) else "tokens": each} for each in prompts]
        return self._answer(requests, is_batch, stream, checked(options, GenerateOptions))

    @overload
    def chat(
        self, messages: str | Sequence[Message], *, stream: Literal[True], **options: Unpack[ChatOptions]
    ) -> Reply: ...
    @overload
    def chat(
        self, messages: str | Sequence[Message], *, stream: Literal[False] = False, **options: Unpack[ChatOptions]
    ) -> Generation: ...
    @overload
    def chat(
        self,
        messages: list[str] | tuple[str, ...] | Sequence[Sequence[Message]],
        *,
        stream: Literal[False] = False,
        **options: Unpack[ChatOptions],
    ) -> list[Generation]: ...
    @overload
    def chat(
        self, messages: str | Sequence[Message], *, stream: bool, **options: Unpack[ChatOptions]
    ) -> Reply | Generation: ...
    def chat(self, messages: Any, *, stream: bool = False, **options: Any) -> Any:
        """Answers a conversation, or one message of the user's. A list of those runs as one batch."""
        chats, is_batch = batch_of(messages, Mapping)
        requests = [
            {"messages": [{"role": "user", "content": each}] if isinstance(each, str) else each} for each in chats
        ]
        return self._answer(requests, is_batch, stream, checked(options, ChatOptions))

    def encode(self, text: str) -> list[int]:
        return self._model.encode(text)

    def decode(self, tokens: Sequence[int]) -> str:
        return self._model.decode(tokens)

    def _answer(
        self, requests: Sequence[dict[str, Any]], is_batch: bool, stream: bool, options: dict[str, Any]
    ) -> Reply | Generation | list[Generation]:
        if stream and is_batch:
            raise InvalidArgumentError("a batch cannot be streamed; start one stream for each of its prompts")
        schema = options.get("schema")
        adapter = options.pop("adapter", None) or ""
        options = members_of(options)
        replies: list[Reply] = []
        try:
            for request in requests:
                text = json.dumps(request | options, allow_nan=False, default=plain)
                replies.append(Reply(self._engine, self._engine.submit(text, adapter, stream), schema))
            if stream:
                return replies.pop()
            results = self._results(replies)
            return results if is_batch else results[0]
        except Error as error:
            if is_batch and len(replies) < len(requests):
                error.add_note(f"It is at index {len(replies)} of the batch.")
            raise
        finally:
            for reply in reversed(replies):
                reply.close()

    def _results(self, replies: list[Reply]) -> list[Generation]:
        results: list[Generation] = []
        start = self._engine.read_tokens()
        with Reporter(self._progress) as report:
            for reply in replies:
                while not reply._reply.poll(for_end=True):
                    if len(replies) > 1:
                        report("batch", len(results), len(replies))
                    else:
                        report("tokens", self._engine.read_tokens() - start, 0)
                results.append(reply.result())
                if len(replies) > 1:
                    report("batch", len(results), len(replies))
        return results


def members_of(options: dict[str, Any]) -> dict[str, Any]:
    """The options as a request's JSON has them."""
    members = dict(options)
    if (schema := members.pop("schema", None)) is not None:
        if not isinstance(schema, dict) and not hasattr(schema, "model_json_schema"):
            raise TypeError(f"`schema` is a dict or a Pydantic model, not {schema!r:.80}")
        members["json_schema"] = schema if isinstance(schema, dict) else schema.model_json_schema()
    if isinstance(seed := members.get("seed"), Integral) and 2**63 <= int(seed) < 2**64:
        members["seed"] = int(seed) - 2**64  # The same bits.
    if biases := members.get("logit_bias"):
        members["logit_bias"] = {int(token): max(bias, -sys.float_info.max) for token, bias in biases.items()}
    return members


def batch_of(given: str | Iterable[Any], part: type) -> tuple[list[Any], bool]:
    """The requests in it, and whether it is a list of them. One request is a string, or a list of parts."""
    if isinstance(given, Mapping | bytes):
        raise TypeError(f"expected a string or a list, not {type(given).__name__}")
    if isinstance(given, str):
        return [given], False
    items = list(plain(given))
    return ([items], False) if items and isinstance(items[0], part) else (items, True)


def load(
    model: PathLike,
    *,
    weights: Weights | None = None,
    device: Device | str | None = None,
    context: int | None = None,
    cache: Literal["f32", "bf16", "q8"] | None = None,
    draft: PathLike | None = None,
    adapters: Mapping[str, PathLike] | None = None,
    base: PathLike | None = None,
    any_base: bool = False,
    revision: str | None = None,
    parallel: int = 16,
    progress: ShowProgress = True,
) -> Model:
    """Loads a folder, a GGUF file, an adapter with its model, or a name on Hugging Face, which it downloads.

    `draft` is "off", "lookup" or a smaller model. `adapters` apply where a request's `adapter` names one. `base`
    replaces the model that an adapter names, and `any_base` applies adapters that were trained on other weights. Up to
    `parallel` requests run at once.
    """
    options: dict[str, Any] = {"weights": weights, "device": device_of(device), "context": context, "cache": cache}
    with Reporter(progress) as report:
        if draft in ("off", "lookup"):
            options["drafts"] = draft == "lookup"
        elif draft is not None:
            options["draft_model"] = _native.find_model(name_of(draft), report)
        options["adapters"] = {name: _native.find_model(name_of(own), report) for name, own in (adapters or {}).items()}
        loaded = _native.LanguageModel.load(
            name_of(model), report, base=base and name_of(base), any_base=any_base, revision=revision, **options
        )
    return Model(loaded, parallel, progress)
