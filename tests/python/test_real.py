"""With downloaded models."""

import sys

import pytest
from serving import ROOT
from test_embeddings_real import EMBEDDER, QUERY, RERANKER, TEXTS, expected_of

import ingot

sys.path.append(str(ROOT / "tests" / "docs"))
from pages import read_page


def test_vectors_and_scores_are_those_of_sentence_transformers():
    embedder = ingot.load_embedder(EMBEDDER, device="cpu")
    vectors = embedder.embed(TEXTS[:4])
    assert [x for vector in vectors for x in vector] == pytest.approx(expected_of(EMBEDDER)[:1536], abs=1e-5)
    assert embedder.embed(TEXTS[1]) == vectors[1]
    assert len(embedder.embed("tin " * 999, truncate=True, dimensions=8)) == 8
    with pytest.raises(ingot.ContextFullError):
        embedder.embed("tin " * 999)
    scores = ingot.load_reranker(RERANKER, device="cpu").score(QUERY, TEXTS[:4])
    assert scores == pytest.approx(expected_of(RERANKER)[:4], rel=1e-4)


@pytest.mark.parametrize(("page", "printed"), [("README.md", "iron"), ("docs/python.md", "[2.0, 4.0, 6.0]")])
def test_the_examples_of_the_manual_run(python, page, printed):
    assert printed in python(read_page(ROOT / page).code("python")).lower()
