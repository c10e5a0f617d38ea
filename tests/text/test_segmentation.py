"""The sample texts are model-written."""

import polars as pl
import pytest

from factfill.text.segmentation import build_pattern


@pytest.mark.parametrize(
    ("sentence", "pattern"),
    [
        ("In 1830 young Ada, of No Doubt, Saw London by night", "1830 young|, of @ , saw|by night"),
        ("Ada saw London but not the sea.", "|saw|"),
        ("Ada not only saw London.", "|not only saw|"),
        ("Ada never saw London.", None),
        ("Ada didn’t see London.", None),
        ("It is not true that Ada saw London.", None),
        ("Ada and London do not meet.", None),
        ("Has Ada seen London yet?", None),
    ],
)
def test_patterns_mask_names_and_exclude_negations(entities, write_file, sentence, pattern):
    mentions = entities.process_corpus(write_file(sentence)).mentions
    assert mentions.filter(first=0, second=1)["pattern"].to_list() == [pattern]


def test_build_pattern_folds_case_and_excludes_negations():
    mentions = pl.Series(["Was BORN, in", "never saw", "didn’t see"])
    assert build_pattern(mentions).to_list() == ["|was born , in|", None, None]
