"""Each dialect, on a few model-written rows that contain its special case."""

import gzip
from datetime import date

import pytest

from factfill.io.loading import read_entities, read_input


def test_hetionet_dialect_reads_edges_and_nodes(write_text, tmp_path):
    edges = tmp_path / "edges.sif.gz"
    edges.write_bytes(gzip.compress(b"source\tmetaedge\ttarget\nGene::9\tGpBP\tCell Part::GO:1\n"))
    nodes = write_text("id→name→kind\nCell Part::GO:1→wall, outer→Cell Part")
    loaded = read_input(edges, entities=nodes)
    assert loaded.triples.drop("date").rows() == [
        ("Gene::9", "GpBP", "Cell Part::GO:1", None, None)
    ]
    assert loaded.entities.rows() == [("Cell Part::GO:1", "wall, outer", None, None, "Cell Part")]
    assert loaded.statistics[0].dialect_name == "Hetionet"


def test_primekg_dialect_uses_indices_as_ids(read_ids, write_text):
    edges = write_text(
        "relation,display_relation,x_index,x_id,x_type,x_name,x_source,"
        "y_index,y_id,y_type,y_name,y_source\n"
        'gene_disease,linked with,0,55,gene,ABC,NCBI,1,55,disease,"ache, mild",MONDO\n'
        'gene_disease,linked with,1,55,disease,"ache, mild",MONDO,0,55,gene,ABC,NCBI\n'
    )
    nodes = write_text(
        "node_index,node_id,node_type,node_name,node_source\n"
        '0,55,gene,ABC,NCBI\n1,55,disease,"ache, mild",MONDO',
        "nodes.csv",
    )
    assert read_ids(edges) == [("0", "gene_disease", "1"), ("1", "gene_disease", "0")]
    expected = [("0", "ABC", None, None, "gene"), ("1", "ache, mild", None, None, "disease")]
    assert read_input(edges).entities.rows() == expected
    assert read_entities(nodes).rows() == read_entities(edges).rows() == expected


def test_drkg_column_inference_samples_whole_file(read_ids, write_text, caplog):
    first_rows = [(f"Drug::{i}", "db::dose::Drug:Dose", "0.5") for i in range(1500)]
    last_rows = [(f"Gene::{i}", "db::binds::Gene:Gene", f"Gene::{i};1,2|3") for i in range(1500)]
    assert (
        read_ids(write_text("\n".join(map("→".join, first_rows + last_rows))))
        == first_rows + last_rows
    )
    assert not caplog.text


def test_kgx_dialect_reads_predicate_negation_and_category(write_text):
    edges = write_text(
        "id→subject→predicate→object→relation→negated→subject_label\n"
        "e1→D:1→biolink:has_sign→S:2→RO:7→True→flu\ne2→D:1→biolink:has_sign→S:3→RO:7→→flu"
    )
    nodes = write_text(
        "id→category→name→description→synonym→type→iri\nS:2→biolink:Sign→rash→red skin→a|b→x→urn:2",
        "nodes.tsv",
    )
    loaded = read_input(edges, entities=nodes)
    assert loaded.triples.drop("date").rows() == [
        ("D:1", "biolink:has_sign", "S:2", 0, None),
        ("D:1", "biolink:has_sign", "S:3", None, None),
    ]
    assert loaded.entities.rows() == [
        ("S:2", "rash", ["a", "b"], "red skin", "biolink:Sign"),
        ("D:1", "flu", None, None, None),
    ]


def test_kgtk_dialect_reads_quoted_tails_as_literals(write_text):
    edges = write_text(
        "id→node1→label→node2→source→node2;label\n"
        "e1→Q1→P31→Q2→wiki→'tree'@en\n"
        "e2→Q1→label→'Eiche'@de→wiki→\ne3→Q1→label→'oak'@en→wiki→\n"
        'e4→Q1→description→"a squirrel\\\'s home"→wiki→'
    )
    loaded = read_input(edges)
    assert loaded.triples.drop("date").rows() == [("Q1", "P31", "Q2", None, None)]
    assert loaded.entities.rows() == [
        ("Q1", "oak", ["Eiche"], "a squirrel's home", None),
        ("Q2", "tree", None, None, None),
    ]
    quoted_edges = write_text('node1→label→node2\nQ1→P31→Q2\nQ1→P5→"tall, old"')
    assert read_entities(quoted_edges)["description"].to_list() == ["tall, old"]
    nodes = write_text("id→label→alias\nQ1→'oak'@en→'Eiche'@de|'chêne'@fr")
    assert read_entities(nodes).rows() == [("Q1", "oak", ["Eiche", "chêne"], None, None)]


def test_neo4j_dialect_prefixes_ids_with_id_group(read_ids, write_text):
    edges = write_text(
        "who:START_ID(Person),type,:END_ID(Film),:TYPE,weight:int,confidence:float\n"
        "1,lead,1,ACTED_IN,12,0.5"
    )
    people = write_text(
        "personId:ID(Person),id,name:string,:LABEL\n1,x,Ann,Person;Actor", "people.csv"
    )
    films = write_text(":ID(Film){label:Film},title\n1,Dusk", "films.csv")
    loaded = read_input(edges, entities=[people, films])
    assert loaded.triples.drop("date").rows() == [("Person:1", "ACTED_IN", "Film:1", 0.5, None)]
    assert loaded.entities.rows() == [
        ("Person:1", "Ann", None, None, "Person|Actor"),
        ("Film:1", "Dusk", None, None, None),
    ]
    assert read_input([people, films, edges]).entities.equals(loaded.entities)
    assert read_ids(write_text(":end_id,:type,:start_id\nb,r,a")) == [("a", "r", "b")]


@pytest.mark.parametrize(
    "text",
    [
        '"_id","_labels","id","name","type","_start","_end","_type","start"\n'
        '"0",":User:Admin","u7","Ann","x",,,,\n"1",":User","u8","Bo","x",,,,\n'
        ',,,,,"0","1","KNOWS","1999"',
        '{"type":"node","id":"0","labels":["User","Admin"],"properties":{"name":"Ann"}}\n'
        '{"type":"node","id":"1","labels":["User"],"properties":{"name":"Bo"}}\n'
        '{"type":"relationship","id":"0","label":"KNOWS","properties":{"start":1999},'
        '"start":{"id":"0","labels":["User"]},"end":{"id":"1","labels":["User"]}}',
    ],
    ids=["CSV", "JSON"],
)
def test_apoc_dialect_separates_nodes_from_edges(write_text, text):
    loaded = read_input(write_text(text))
    assert loaded.triples.drop("date").rows() == [("0", "KNOWS", "1", None, None)]
    nodes = [("0", "Ann", None, None, "User|Admin"), ("1", "Bo", None, None, "User")]
    assert loaded.entities.rows() == read_entities(write_text(text)).rows() == nodes
    statistics = loaded.statistics[0]
    assert (statistics.triple_count, statistics.entity_row_count) == (1, 2)
    assert statistics.dialect_name == "APOC"


@pytest.mark.parametrize(
    ("column_name", "prefix", "probability"),
    [("Probability", "", "0.75"), ("Candidate Probability", "candidate:", "[0.5, 0.75]")],
)
def test_nell_dialect_converts_probabilities_and_patterns(
    write_text, column_name, prefix, probability
):
    source = (
        "%5BCPL-Iter%3A1-%3Ctoken%3Dacme%2Cann%3E-arg2+%2C+head+of+arg1%092%09"
        "arg1+hired+arg2%091%2C+SEAL-Iter%3A2+http%3A%2F%2Fexample.org%5D"
    )
    path = write_text(
        f"Entity→Relation→Value→Iteration→{column_name}→Source→Entity literalStrings→"
        "Value literalStrings→Best Entity literalString→Best Value literalString→"
        "Categories for Entity→Categories for Value→Candidate Source\n"
        f'c:acme→{prefix}c:ceo→c:ann→[3, 4]→{probability}→MBL→"Acme" "ACME, Inc" →"Ann" →Acme→Ann→'
        f" c:firm c:shop→ c:person→{source}\n"
        'c:acme→generalizations→c:firm→3→1.0→MBL→"Acme" →→Acme→→ c:firm→→%5Bfirms+like+_%091%5D',
        "nell.csv",
    )
    loaded = read_input(path)
    assert loaded.triples.drop("date").rows() == [
        ("c:acme", "c:ceo", "c:ann", 0.75, ", head of; hired"),
        ("c:acme", "generalizations", "c:firm", 1, None),
    ]
    assert loaded.entities.rows()[:2] == [
        ("c:acme", "Acme", ["Acme", "ACME, Inc"], None, "c:firm|c:shop"),
        ("c:ann", "Ann", ["Ann"], None, "c:person"),
    ]


def test_sssom_dialect_reads_negation_and_skips_missing_terms(write_text):
    loaded = read_input(
        write_text(
            "#curie_map:\n#  a: http://example.org/a/\n"
            "subject_id→subject_label→predicate_id→predicate_modifier→object_id→confidence\n"
            "a:1→oak→skos:exactMatch→→b:1→0.8\na:1→oak→skos:exactMatch→Not→b:2→0.9\n"
            "a:2→ash→skos:exactMatch→→sssom:NoTermFound→1"
        )
    )
    assert loaded.triples.select("tail", "confidence").rows() == [("b:1", 0.8), ("b:2", 0)]
    assert loaded.entities.select("id", "name").rows() == [("a:1", "oak")]


@pytest.mark.parametrize("columns", [None, "negated=qualifier"])
def test_hpo_dialect_reads_not_and_zero_frequency_as_false(write_text, columns):
    rows = [("", 1, "0/4"), ("", 1, "2/10"), ("NOT", 2, ""), ("", 3, "0/5"), ("", 4, "10/20")]
    path = write_text(
        '#description: "made up"\n'
        "database_id→disease_name→qualifier→hpo_id→frequency→aspect→biocuration\n"
        + "".join(f"D:1→Ache→{q}→HP:{i}→{f}→P→x[2020-01-02];y[2019-03-04]\n" for q, i, f in rows)
    )
    loaded = read_input(path, columns=columns)
    assert loaded.triples.row(0) == ("D:1", "has_phenotype", "HP:1", None, None, date(2019, 3, 4))
    assert loaded.triples["confidence"].to_list() == [None, 0, 0, None]
    assert loaded.entities["name"].to_list() == ["Ache"]


def test_gaf_dialect_reads_qualifier_as_relation_and_negation(write_text):
    path = write_text(
        "!gaf-version: 2.2\n!generated-by: me, today\n"
        + "".join(
            f"DB→P1→ABC→{qualifier}→GO:000000{i}→REF:1→IDA→→F→A kinase→x|y→protein→taxon:1→"
            "20200304→DB→→\n"
            for i, qualifier in enumerate(["contributes_to", "NOT|enables", "NOT", ""])
        )
    )
    loaded = read_input(path)
    assert loaded.triples.row(0)[:3] == ("DB:P1", "contributes_to", "GO:0000000")
    assert loaded.triples[1:, "relation"].to_list() == ["enables"] * 3
    assert loaded.triples["confidence"].to_list() == [None, 0, 0, None]
    assert loaded.triples["date"][0] == date(2020, 3, 4)
    assert loaded.entities.rows() == [("DB:P1", "ABC", ["x", "y"], "A kinase", "protein")]


def test_string_dialect_scales_combined_score(write_text):
    links = write_text("protein1 protein2 fusion combined_score\n9.a 9.b 0 150\n9.b 9.a 0 999")
    proteins = write_text("#string_protein_id→preferred_name→annotation\n9.a→ABC→A kinase", "p.txt")
    loaded = read_input([links, proteins])
    assert loaded.triples[:, :4].rows() == [
        ("9.a", "interacts_with", "9.b", 0.15),
        ("9.b", "interacts_with", "9.a", 0.999),
    ]
    assert loaded.entities.rows() == [("9.a", "ABC", None, "A kinase", None)]


def test_neptune_dialect_reads_label_as_relation_or_type(write_text):
    edges = write_text("~id,~from,~to,~label,weight:Double\ne1,1,2,route,0.5")
    nodes = write_text("~id,~label,code:string,runways:Int(single)\n1,airport;hub,OSL,2", "n.csv")
    loaded = read_input([edges, nodes])
    assert loaded.triples[:, :4].rows() == [("1", "route", "2", None)]
    assert loaded.entities.rows() == [("1", None, None, None, "airport|hub")]
    assert loaded.literals.drop("id", "date").rows() == [
        ("code", None, "OSL"),
        ("runways", 2, None),
    ]


def test_graphrag_dialect_identifies_entities_by_title(write_text):
    edges = write_text("id,human_readable_id,source,target,description,weight\nx,0,A,B,A is B's.,8")
    nodes = write_text("id,human_readable_id,title,type,description\ny,0,A,GEO,A town.", "n.csv")
    loaded = read_input([nodes, edges])
    assert loaded.triples.rows() == [("A", "related_to", "B", None, "A is B's.", None)]
    assert loaded.entities.rows() == [("A", "A", None, "A town.", "GEO")]
