import gzip

import numpy as np
import pytest

from factfill.errors import FactfillError

VECTORS = {"Owl": [4, 0], "owls": [0, 4], "barn": [-2, 0], "unused": [9, 9]}
GLOVE_TEXT = "".join(f"{word} {x} {y}\n" for word, (x, y) in VECTORS.items())
BINARY_RECORDS = [
    f"{word} ".encode() + np.float32(vector).tobytes() for word, vector in VECTORS.items()
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.txt", GLOVE_TEXT),
        ("v.vec", "4 2\n" + GLOVE_TEXT),
        ("v.vec", ("\ufeff4 2\n" + GLOVE_TEXT + "\n").replace("\n", " \r\n").encode()),
        ("v.txt", '# 1 1\n" 1 1\n. . . 1 1\na\rb\0 1 1\n' + GLOVE_TEXT + "owl 7 7\n"),
        ("v.vec", " 4\t2\n" + GLOVE_TEXT + "past the counted rows\n"),
        ("v.txt.gz", gzip.compress(GLOVE_TEXT.encode(), mtime=0)),
        ("v.bin", b"4 2\n" + b"".join(BINARY_RECORDS)),
        ("v.bin.gz", gzip.compress(b"4 2\n" + b"\n".join(BINARY_RECORDS), mtime=0)),
    ],
)
def test_word_vectors_are_read_in_each_format(make_entities, write_file, name, content):
    entities = make_entities(a={"name": "barn owl"}, b={"description": "owls unknown barn owl"})
    contexts = entities.process_corpus(
        build_contexts=True, word_vectors=write_file(content, name)
    ).contexts
    means = np.array([[1, 0], [-2, 0], [2, 2]])  # the entity "barn owl", the stems barn and owl
    centered = means - means.mean(axis=0)
    expected = centered / np.linalg.norm(centered, axis=1).mean()
    np.testing.assert_allclose(contexts.vectors, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "cannot read word vectors"),
        ("just some prose\n", "cannot read word vectors"),
        ("9 2\nowl 1 2\n", "declares 9 × 2, not 1 × 2"),
        ("1 3\nowl 1 2\n", "declares 1 × 3, not 1 × 2"),
        ("owl 1 2\nbarn 1 2 3\n", "cannot read word vectors"),
        (b"caf\xc3 1 2\nowl 1 2\n", "can't decode byte.*in UTF-8"),
        (
            gzip.compress(GLOVE_TEXT.encode(), mtime=0)[:12] + b"\xff" * 40,
            "cannot read word vectors",
        ),
        ("owl nan 1\n", "not finite"),
        ("hibou 1 2\n", "none of the text's words"),
    ],
)
def test_word_vectors_reject_invalid_text_file(make_entities, write_file, content, message):
    with pytest.raises(FactfillError, match=message):
        make_entities(a="owl").process_corpus(
            build_contexts=True, word_vectors=write_file(content, "v.txt")
        )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cannot read word vectors"),
        (b"99999999999 2\n" + b"".join(BINARY_RECORDS), "file ends in word 5 of"),
        (b"4 2\n" + b"".join(BINARY_RECORDS)[:-1], "file ends in word 4 of 4"),
        (b"1 99999999999\nowl ", "declares dimension 99,999,999,999"),
    ],
)
def test_word_vectors_reject_invalid_binary_file(make_entities, write_file, content, message):
    with pytest.raises(FactfillError, match=message):
        make_entities(a="owl").process_corpus(
            build_contexts=True, word_vectors=write_file(content, "v.bin")
        )
