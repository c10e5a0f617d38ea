import json

import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_triples


def test_depth_limit_counts_brackets_outside_strings(read_ids, write_text):
    for text in ('{"a": ' * 5000, "[" * 5000, "<u:a> <u:p> <u:b> .\n" + "<u:a> <u:p> <<( " * 5000):
        with pytest.raises(FactfillError, match="deeper than the limit of 100"):
            read_triples(write_text(text, "f.nt" if "<" in text else "f.jsonl"))
    assert read_ids(write_text(json.dumps(["a", "r", "[" * 500]))) == [("a", "r", "[" * 500)]
    assert len(read_ids(write_text(f'<u:a> <u:p> <u:b> .\n<u:a> <u:q> "{"<<" * 500}" .'))) == 1
