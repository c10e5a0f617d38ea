import pytest

from factfill.graph.triples import to_triple_array
from factfill.inference.explanations import PathExplainer
from factfill.inference.groundings import ground_triples
from factfill.pipeline.serialization import load_artifacts


def test_list_paths_follows_training_triples_and_matches_the_evidence_column(
    geography_splits, geography_model
):
    artifacts = load_artifacts(geography_splits.model_directory)
    proposals = geography_model.populate(top=300)
    training_triples = set(geography_splits.train)
    triples = to_triple_array(artifacts.graph.encode_rows(proposals))
    (grounded,) = ground_triples(artifacts.base_models.features, triples)
    paths_by_row = PathExplainer(grounded).list_paths()
    assert {len(path.steps) for paths in paths_by_row for path in paths} == {1, 2, 3}
    for row, paths in zip(proposals.to_dicts(), paths_by_row, strict=True):
        path_texts = row["evidence"].split("; ") if row["evidence"] else []
        for path, path_text in zip(paths, path_texts, strict=True):
            entity = expected_body = row["head"]
            for step in path.steps:
                triple = (entity, step.relation, step.entity)
                assert (triple[::-1] if step.backwards else triple) in training_triples
                arrow = " <-{}- " if step.backwards else " -{}-> "
                expected_body += arrow.format(step.relation) + step.entity
                entity = step.entity
            assert entity == row["tail"]
            body, _, confidence = path_text.rpartition(" (")
            assert body == expected_body
            assert float(confidence[:-1]) == pytest.approx(path.confidence, rel=0.05)
