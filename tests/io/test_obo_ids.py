from factfill.io.loading import read_input

OBO = "http://purl.obolibrary.org/obo/"


def test_iris_beside_prefixed_ids_log_warning(write_text, caplog):
    ontology = write_text(f'<{OBO}XP_1> <u:p> <{OBO}XP_2> .\n<{OBO}XP_1> <u:label> "x" .', "xp.nt")
    read_input([ontology, write_text("d,has,YP:2")])
    assert not caplog.text
    read_input([ontology, write_text("d,has,XP:2")])
    read_input(write_text("d,has,XP:2"), entities=ontology)
    assert caplog.text.count("has ids such as XP:2") == 2
