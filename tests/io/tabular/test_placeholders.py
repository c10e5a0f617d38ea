from factfill.io.loading import read_triples


def test_rare_bare_prefix_logs_warning(caplog):
    rows = [(f"Drug::{i}", "r", f"Gene::{i}") for i in range(5000)]
    rows[1234] = ("Drug::", "r", "Gene::1")
    assert len(read_triples(rows)) == 5000
    assert "may stand for a missing value: 'Drug::';" in caplog.text


def test_missing_value_logs_warning_only_if_repeated(caplog):
    read_triples([("a", "r", "N/A"), ("b", "r", "c")])
    assert not caplog.text
    read_triples([("a", "r", "N/A"), ("b", "r", "N/A")])
    assert "'N/A'" in caplog.text
