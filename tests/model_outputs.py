"""The outputs of a saved model, as JSON values. It uses only the public API of every release."""

import json
from functools import partial

import polars as pl

import factfill


def collect_outputs(directory, test_file):
    """Call each query method of the model in `directory`. A refused call gives None."""
    model = factfill.load(directory, threads=1)
    test_rows = pl.read_csv(test_file, separator="\t")
    head, relation, tail = test_rows.row(0)[:3]
    calls = {
        "populate": partial(model.populate, top=20, mirrors=False),
        "score": partial(model.score, test_rows),
        "predict_tail": partial(model.predict, head=head, relation=relation, top=5, known=True),
        "predict_head": partial(model.predict, relation=relation, tail=tail, top=5),
        "predict_relation": partial(model.predict, head=head, tail=tail),
        "predict_mention": partial(model.predict, head=head, tail=tail, mention="works at"),
        "rules": partial(model.rules, top=10),
        "neighbours": partial(model.neighbours, head, top=3),
        "facts": partial(model.facts, head),
        "verdicts": partial(factfill.verdicts, directory),
        **{
            f"evaluate_{task}": partial(model.evaluate, test_rows, task=task)
            for task in ("entity", "relation", "classify", "confidence")
        },
    }
    outputs = {"report": model.report} | {name: _call_method(call) for name, call in calls.items()}
    return json.loads(json.dumps(outputs))


def _call_method(call):
    try:
        result = call()
    except factfill.FactfillError:
        return None
    return result.to_dict(as_series=False) if isinstance(result, pl.DataFrame) else result
