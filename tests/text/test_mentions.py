"""The sample texts are model-written."""


def test_mentions_cover_every_close_pair_of_a_sentence_in_order(entities, write_file):
    path = write_file(
        "\nParis, said Dr. Ada, isn't London. Ada left.\nParis " + "far " * 13 + "Ada"
    )
    assert entities.list_mentions(path) == [
        ("paris", "said Dr", "ada"),
        ("ada", "isn t", "london"),
        ("paris", "said Dr Ada isn t", "london"),
    ]
    assert entities.process_corpus(path).sentences.select("file", "line").rows() == [(str(path), 2)]


def test_description_mentions_start_at_the_subject(make_entities):
    attributes = {"name": "Ada", "description": "Born in London. Later Ada saw Paris."}
    entities = make_entities(ada=attributes, london="London", paris="Paris")
    assert entities.list_mentions() == [("ada", "Born in", "london"), ("ada", "saw", "paris")]
    corpus_data = entities.process_corpus()
    assert corpus_data.sentences.row(0) == ("Born in London.", "description of ada", None)
    assert corpus_data.mentions["first_start"].to_list() == [None, 6]
