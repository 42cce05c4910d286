"""What a model writes."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol


class PydanticModel(Protocol):
    """The class of one."""

    def model_json_schema(self) -> dict[str, Any]: ...
    def model_validate_json(self, json_data: str, /) -> Any: ...


Schema = dict[str, Any] | PydanticModel


@dataclass(frozen=True)
class ScoredToken:
    token: int
    logprob: float
    top: dict[int, float]
    """The log-probabilities of the likeliest tokens, the likeliest first."""


@dataclass(frozen=True)
class ToolCallPiece:
    """What one token adds to a call. Only a call's first piece has its id and name."""

    index: int
    id: str
    name: str
    arguments: str
    """A part of their JSON."""


@dataclass(frozen=True)
class Token:
    id: int
    text: str
    """Whole characters, and so sometimes none."""
    reasoning: str
    logprobs: ScoredToken | None
    tool_calls: tuple[ToolCallPiece, ...]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    """They obey the tool's schema."""


@dataclass(frozen=True)
class Generation:
    text: str
    tokens: list[int]
    finish_reason: Literal["stop", "length", "context_full", "caller", "tool_calls"]
    prompt_tokens: int
    cached_tokens: int
    reasoning: str
    tool_calls: list[ToolCall]
    """Without one that was cut off."""
    logprobs: list[ScoredToken]
    prompt_logprobs: list[ScoredToken]
    schema: Schema | None = field(repr=False, compare=False)

    @staticmethod
    def of(fields: dict[str, Any], schema: Schema | None) -> "Generation":
        calls = [ToolCall(id, name, json.loads(arguments)) for id, name, arguments in fields["tool_calls"]]
        scores = {key: [ScoredToken(*each) for each in fields[key]] for key in ("logprobs", "prompt_logprobs")}
        members: dict[str, Any] = {**fields, **scores, "tool_calls": calls}
        return Generation(**members, schema=schema)

    @property
    def parsed(self) -> Any:
        """The text as an instance of the schema's Pydantic model, or else as plain JSON."""
        if self.finish_reason != "stop":
            raise ValueError(f'the reply is no whole JSON, for it ended with "{self.finish_reason}"')
        if self.schema is None or isinstance(self.schema, dict):
            return json.loads(self.text)
        return self.schema.model_validate_json(self.text)

    @property
    def message(self) -> dict[str, Any]:
        """The reply as a message, to add to its conversation."""
        message: dict[str, Any] = {"role": "assistant", "content": self.text}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.tool_calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)},
                }
                for call in self.tool_calls
            ]
        return message
