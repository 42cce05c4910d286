"""One server with a real chat model, embedder and reranker, against sentence-transformers."""

import json
import struct
from array import array
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from clients import openai_of
from serving import DATA

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
REFERENCE = json.loads((DATA / "models" / "embeddings.json").read_text())
QUERY, TEXTS = REFERENCE["query"], REFERENCE["texts"]


def expected_of(name):
    data = (DATA / "models" / "embeddings.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    first, end = json.loads(data[8:start])[name]["data_offsets"]
    return list(array("f", data[start + first : start + end]))


@pytest.fixture(scope="module")
def three(serve_for_module, tiny_model):
    return serve_for_module(tiny_model, "--embedder", EMBEDDER, "--reranker", RERANKER)


@pytest.mark.parametrize("encoding", [openai.omit, "float"])
def test_the_client_gets_the_vectors_in_base64_and_as_numbers(three, encoding):
    client = openai.OpenAI(base_url=f"{three.url}/v1", api_key="any")  # Its strict check refuses its own base64.
    reply = client.embeddings.create(model="any", input=TEXTS[:4], encoding_format=encoding)
    assert [x for each in reply.data for x in each.embedding] == pytest.approx(expected_of(EMBEDDER)[:1536], abs=1e-5)
    assert (reply.model, [each.index for each in reply.data]) == (EMBEDDER, [0, 1, 2, 3])


def test_an_input_may_be_one_text_or_tokens(three):
    ids = REFERENCE["ids"][EMBEDDER]
    replies = [three.ask("/v1/embeddings", input=each) for each in (TEXTS[3], [TEXTS[3]], ids, [ids])]
    assert all(reply == replies[0] for reply in replies)
    assert replies[0]["usage"] == {"prompt_tokens": len(ids), "total_tokens": len(ids)}
    assert len(three.ask("/v1/embeddings", input="tin", dimensions=7)["data"][0]["embedding"]) == 7


def test_a_long_text_is_refused_unless_it_may_be_cut(three):
    response = three.post("/v1/embeddings", {"input": ["tin", TEXTS[4]]})
    assert (response.status, "input[1]" in response.error, "256" in response.error) == (400, True, True)
    cut = three.ask("/v1/embeddings", input=TEXTS[4], truncate=True)["data"][0]["embedding"]
    assert cut == pytest.approx(expected_of(EMBEDDER)[1536:1920], abs=1e-5)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/v1/embeddings", {}, "input"),
        ("/v1/embeddings", {"input": []}, "1 to 2048"),
        ("/v1/embeddings", {"input": ["a"] * 2049}, "1 to 2048"),
        ("/v1/embeddings", {"input": ["a", [1]]}, "input[1]"),
        ("/v1/embeddings", {"input": [[1], "a"]}, "input[1]"),
        ("/v1/embeddings", {"input": [[]]}, "input[0]"),
        ("/v1/embeddings", {"input": [30522]}, "input"),
        ("/v1/embeddings", {"input": "a", "dimensions": 385}, "dimensions"),
        ("/v1/embeddings", {"input": "a", "encoding_format": "int8"}, "encoding_format"),
        ("/v1/embeddings", {"input": "a", "pooling": "cls"}, "pooling"),
        ("/v1/rerank", {"documents": ["a"]}, "query"),
        ("/v1/rerank", {"query": "a", "documents": [1]}, "documents[0]"),
        ("/v1/rerank", {"query": "a", "documents": ["a"], "top_n": 0}, "top_n"),
        ("/v1/rerank", {"query": "a", "documents": ["a", "b " * 600]}, "documents[1]"),
    ],
)
def test_a_bad_request_names_its_fault(three, path, body, cause):
    response = three.post(path, body)
    assert (response.status, cause in response.error) == (400, True), response.error


def test_reranking_gives_the_best_first(three):
    scores = expected_of(RERANKER)[:4]
    documents = [{"text": TEXTS[0]}, *TEXTS[1:4]]
    results = three.ask("/v1/rerank", query=QUERY, documents=documents, top_n=3, return_documents=True)["results"]
    best = sorted(range(4), key=lambda index: -scores[index])[:3]
    assert [(each["index"], each["document"]["text"]) for each in results] == [(i, TEXTS[i]) for i in best]
    assert [each["relevance_score"] for each in results] == pytest.approx([scores[i] for i in best], rel=1e-4)


def test_all_three_answer_at_once_as_they_do_alone(three):
    requests = [
        ("/v1/embeddings", {"input": TEXTS[:4]}, "data"),
        ("/v1/embeddings", {"input": TEXTS[1]}, "data"),
        ("/v1/rerank", {"query": QUERY, "documents": TEXTS[:4]}, "results"),
        ("/v1/completions", {"prompt": "tin", "temperature": 0}, "choices"),
    ]

    def answer(request):
        return three.ask(request[0], **request[1])[request[2]]

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(answer, requests * 6)) == [answer(each) for each in requests] * 6
    assert [model.id for model in openai_of(three).models.list()] == ["tiny", EMBEDDER, RERANKER]


def test_a_server_says_which_model_it_lacks(serve, server):
    alone = serve(EMBEDDER)
    assert len(alone.ask("/v1/embeddings", input="tin")["data"]) == 1
    assert "--reranker" in alone.post("/v1/rerank", {"query": "a", "documents": ["b"]}).error
    assert "--embedder" in server.post("/v1/embeddings", {"input": "a"}).error
    for path in "/v1/chat/completions", "/v1/messages":
        assert alone.post(path, {"messages": [{"role": "user", "content": "a"}]}).status == 404
    assert [alone.get(path).status for path in ("/health", "/metrics", "/v1/models", "/")] == [200] * 4
