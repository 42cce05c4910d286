"""The official clients, which here check every reply against the types of their specifications."""

from anthropic import Anthropic
from openai import OpenAI
from serving import Endpoint


def openai_of(server: Endpoint, key: str = "any") -> OpenAI:
    return OpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0, _strict_response_validation=True)


def anthropic_of(server: Endpoint, key: str = "any") -> Anthropic:
    return Anthropic(base_url=server.url, api_key=key, max_retries=0, _strict_response_validation=True)
