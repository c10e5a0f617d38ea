import pytest
from model_samples import get_clustered_split, train_model

from factfill.embeddings.training import hogwild


@pytest.mark.parametrize("threads", [1, 3])
def test_hogwild_epoch_trains_on_each_triple_once(threads, monkeypatch):
    positives = []

    def record_positives(model, loss, optimizers, groups, *arguments):
        positives.extend(groups[:, 0].tolist())
        return 0

    monkeypatch.setattr(hogwild, "_TRIPLES_PER_ROUND", 200)
    monkeypatch.setattr(hogwild, "_SAMPLING_BATCH_SIZE", 100)
    monkeypatch.setattr(hogwild, "train_on_groups", record_positives)
    train_model("transe", threads=threads, epochs=1)
    assert sorted(positives) == get_clustered_split().graph.triples.tolist()
