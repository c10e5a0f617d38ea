from factfill.text import documents, mention_collector


def test_collector_applies_limits_and_keeps_one_mention_per_pair(entities, write_file, monkeypatch):
    path = write_file("".join(f"Ada w{i} London\n" * 2 for i in range(20)) + "Ada à Paris")
    assert len(entities.list_mentions(path)) == mention_collector.MAX_MENTIONS_PER_PAIR + 1
    monkeypatch.setattr(mention_collector, "MAX_MENTION_COUNT", 2)
    monkeypatch.setattr(documents, "CHARACTER_BATCH_SIZE", 200)
    assert entities.list_mentions(path) == [("ada", "w0", "london"), ("ada", "à", "paris")]
    corpus_data = entities.process_corpus(path)
    assert corpus_data.sentences["text"].to_list() == ["Ada w0 London", "Ada à Paris"]
    assert corpus_data.mentions["sentence"].to_list() == [0, 1]
