from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from factfill.demo import geography
from factfill.pipeline.presets import PRESETS


@pytest.fixture(scope="module")
def reduced_full_options():
    """Options of `train` for a preset that runs every stage of "full" with small budgets."""
    preset = replace(
        PRESETS["full"],
        name="reduced",
        max_reranker_triples=900,
        max_auxiliary_splits=1,
        max_mlp_steps=300,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PRESETS, preset.name, preset)
        yield {"plan": preset.name, "dim": 16, "epochs": 6, "negatives": 64, "threads": 1}


@pytest.fixture(scope="session")
def annotated_geography(geography_splits, tmp_path_factory):
    """`geography_splits` with confidences and mentions, and `options` for every other input."""
    rng = np.random.default_rng(0)
    corpus_directory = tmp_path_factory.mktemp("corpus")
    sentences = geography.load_sentences()
    (corpus_directory / "one.txt").write_text("\n".join(sentences[:99]) + "\n", "utf-8")
    (corpus_directory / "two.txt").write_text("\n\n".join(sentences[99:]), "utf-8")

    def annotate_facts(facts):
        return [(*fact, rng.choice([0.9, 1]), fact[1].replace("_", " ")) for fact in facts]

    return SimpleNamespace(
        train=annotate_facts(geography_splits.train),
        valid=annotate_facts(geography_splits.valid),
        test=annotate_facts(geography_splits.test),
        options={
            "entities": geography.load_entities(),
            "corpus": corpus_directory,
            "false": [("France", "borders", "Portugal"), ("Norway", "uses_currency", "euro")],
        },
    )
