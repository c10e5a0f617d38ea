"""End-to-end tests of one stacked model that is trained on every type of input."""

import re
from dataclasses import fields, replace
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from numpy.testing import assert_equal
from plain_values import to_plain_value

import factfill
from factfill.demo import geography
from factfill.features.registry import EXTRACTORS
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.stacking.confidence_regressor import ConfidenceRegressor

TEXT_ONLY_CITY = "Lyon"
"""All of its facts are removed, so the model knows it only by its text."""
NO_LIMIT = 10**6


@pytest.fixture(scope="module")
def run(annotated_geography, reduced_full_options, tmp_path_factory):
    """The inputs of training, the `model` that it returned, and the same model `loaded`."""
    directory = tmp_path_factory.mktemp("stacked")
    (directory / "list.txt").write_text("Peru, Nepal and Kenya.\n")
    options = reduced_full_options | annotated_geography.options
    description = "A well-known city in Europe. Lyon is a city in France."
    city_row = pl.DataFrame(
        [(TEXT_ONLY_CITY, TEXT_ONLY_CITY, description, "city")],
        schema=options["entities"].columns,
        orient="row",
    )
    other_rows = options["entities"].filter(pl.col("id") != TEXT_ONLY_CITY)
    options["entities"] = pl.concat([city_row, other_rows])
    options["corpus"] = [options["corpus"], directory / "list.txt"]
    rows = annotated_geography.train + annotated_geography.valid
    rows = [row for row in rows if TEXT_ONLY_CITY not in row]
    model = factfill.train(rows, out=directory / "model", **options)
    return SimpleNamespace(
        rows=rows,
        facts={row[:3] for row in rows},
        options=options,
        model=model,
        loaded=factfill.load(directory / "model", threads=2),
        proposals=model.populate(top=NO_LIMIT),
    )


def describe_without_timings(model):
    return to_plain_value(replace(model._artifacts, report=model.report | {"seconds": None}))


def find_absent_fields(component):
    return {field.name for field in fields(component) if getattr(component, field.name) is None}


def parse_path_steps(rows, column):
    """Yield each step of the paths in `column` as (source, label, target). Check the endpoints."""
    for head, tail, paths in rows.drop_nulls(column).select("head", "tail", column).rows():
        for path in paths.split("; "):
            parts = re.split(r" ([-~][\w ]+[-~]>|<[-~][\w ]+[-~]) ", path.rpartition(" (")[0])
            assert (parts[0], parts[-1]) == (head, tail)
            for left, arrow, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
                yield (left, arrow[:-1], right) if arrow.endswith(">") else (right, arrow[1:], left)


def test_populate_finds_missing_facts_and_each_feature_group_improves_mrr(run):
    true_facts = set(geography.load_triples())
    proposals = run.model.populate(top=300, missing_share=1 - len(run.facts) / len(true_facts))
    true_count = sum(fact in true_facts for fact in proposals.select(TRIPLE_COLUMNS).rows())
    assert true_count >= 125
    assert proposals["probability"].sum() == pytest.approx(true_count, rel=0.3)
    ranking = run.model.report["ranking"]
    assert ranking["fused"] > ranking["graph"] > ranking["embedding"]


def test_training_does_not_depend_on_threads_or_row_order(run):
    other_model = factfill.train(run.rows[::-1], **run.options | {"threads": 3})
    assert_equal(describe_without_timings(other_model), describe_without_timings(run.model))


def test_loaded_artifacts_equal_trained_artifacts(run):
    artifacts = run.model._artifacts
    # The absent components need an embedding with word vectors, or `valid_false`.
    assert not find_absent_fields(artifacts)
    assert find_absent_fields(artifacts.relation_predictor) == {"mention_encoder"}
    assert find_absent_fields(artifacts.triple_classifier) == {"threshold_model"}
    assert not find_absent_fields(artifacts.base_models)
    assert list(artifacts.base_models.features.states) == list(EXTRACTORS)
    assert isinstance(artifacts.confidence_model, ConfidenceRegressor)
    assert_equal(to_plain_value(run.loaded._artifacts), to_plain_value(artifacts))


def test_result_row_is_identical_across_batches_methods_and_reload(run):
    sample = pl.concat([run.proposals[:600:100], run.proposals[600::3000]])
    shared_columns = [name for name in sample.columns if name != "mirror"]
    assert run.loaded.populate(top=NO_LIMIT).equals(run.proposals)
    batch = run.loaded.score(run.proposals.select(TRIPLE_COLUMNS).reverse()).reverse()
    assert batch.select(shared_columns).equals(run.proposals.select(shared_columns))
    for i, fact in enumerate(sample.select(TRIPLE_COLUMNS).rows(named=True)):
        scored = run.model.score([fact])
        assert scored.select(shared_columns).equals(sample[i].select(shared_columns))
        query = fact | {TRIPLE_COLUMNS[i % 3]: None}
        predicted = run.loaded.predict(**query, top=NO_LIMIT).filter(**fact)
        expected = predicted.select(*TRIPLE_COLUMNS, "share").hstack(scored[:, 3:].drop("status"))
        assert predicted.equals(expected)


def test_final_model_is_trained_on_held_out_facts(run):
    assert run.model.report["held_out"] > 100
    graph = run.loaded._artifacts.graph
    assert set(graph.decode_triples(graph.triples).rows()) == run.facts
    assert not set(run.proposals.select(TRIPLE_COLUMNS).rows()) & run.facts


def test_explanation_steps_are_stored_facts_or_text_edges(run):
    context = run.model._artifacts.base_models.context
    ids = context.graph.entities.ids.to_list()
    graph_edges = {(h, f"-{r}-", t) for h, r, t in run.facts}
    text_edges = {
        (ids[h], f"~{label}~", ids[t])
        for label, pairs in context.text_index.text_edges.items()
        for h, t in pairs.tolist()
    }
    steps, text_steps = (
        set(parse_path_steps(run.proposals.head(1500), column))
        for column in ("evidence", "text_evidence")
    )
    assert len(steps) > 500
    assert steps <= graph_edges
    assert text_steps - graph_edges
    assert text_steps - graph_edges <= text_edges


def test_sentence_occurs_at_reported_source(run):
    rows = run.model.score(geography.load_triples()).drop_nulls("sentence")
    descriptions = dict(run.options["entities"].select("id", "description").rows())
    file_names = set()
    for sentence, source in rows.select("sentence", "source").rows():
        if match := re.fullmatch(r"(.*\.txt):(\d+)", source):
            path, line_number = Path(match[1]), int(match[2])
            file_names.add(path.name)
            assert sentence in path.read_text("utf-8").split("\n")[line_number - 1]
        else:
            assert sentence in descriptions[source.removeprefix("description of ")]
    assert file_names == {"one.txt", "two.txt"}


def test_sentence_is_not_reported_for_mere_cooccurrence(run):
    cooccurring = [(h, r, "Nepal") for h in ("Peru", "Kenya") for r in run.model.relation_ids]
    assert run.model.score(cooccurring)["sentence"].is_null().all()
    scored = run.model.score([(TEXT_ONLY_CITY, r, "France") for r in ("city_in", "borders")])
    assert scored["sentence"].to_list() == ["Lyon is a city in France.", None]


def test_entity_types_constrain_proposals_and_answers(run):
    types = dict(run.options["entities"].select("id", "type").rows())
    stored_signatures, proposed_signatures = (
        {(types[h], r, types[t]) for h, r, t in facts}
        for facts in (run.facts, run.proposals.select(TRIPLE_COLUMNS).rows())
    )
    assert proposed_signatures == stored_signatures
    for column, query in [("tail", {"head": "France"}), ("head", {"tail": "France"})]:
        answers = run.model.predict(**query, relation="borders", top=NO_LIMIT)[column]
        assert {types[answer] for answer in answers} == {"country"}
    relations = run.model.predict(head="Paris", tail="Spain")["relation"]
    assert set(relations) == {"capital_of", "city_in"}


def test_false_facts_are_never_proposed_or_predicted(run):
    for head, relation, tail in run.options["false"]:
        assert run.proposals.filter(head=head, relation=relation, tail=tail).is_empty()
        assert tail not in run.model.predict(head=head, relation=relation, top=NO_LIMIT)["tail"]
    scored = run.model.score(run.options["false"])
    assert set(scored["status", "probability"].rows()) == {("false", 0)}


def test_text_only_entity_can_be_anchor_and_answer(run):
    assert run.loaded.facts(TEXT_ONLY_CITY).is_empty()
    assert run.loaded.predict(head=TEXT_ONLY_CITY, relation="city_in")["tail"][0] == "France"
    assert TEXT_ONLY_CITY in run.loaded.predict(relation="city_in", tail="France", top=3)["head"]
    proposals = run.proposals.filter(head=TEXT_ONLY_CITY).head(3)
    assert ("city_in", "France") in proposals.select("relation", "tail").rows()


@pytest.mark.parametrize("relation", ["capital_of", "city_in"])
def test_mention_determines_predicted_relation(run, relation):
    rows = run.loaded.predict(head="Paris", tail="Spain", mention=relation.replace("_", " "))
    assert rows["relation"][0] == relation
    assert rows["share"][0] > 0.8
