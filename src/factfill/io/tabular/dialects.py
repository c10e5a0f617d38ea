"""Presets for the table layouts of well-known graphs and tools."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from factfill.io.tabular import converters, terms
from factfill.io.tabular.column_names import (
    ENTITY_ROLE_NAMES,
    TRIPLE_ROLE_NAMES,
    RoleNames,
    normalize_column_name,
    split_role_names,
)
from factfill.io.tabular.converters import ColumnSelector
from factfill.io.tabular.raw_table import ROW_NUMBER

type RowExpression = Callable[[ColumnSelector], pl.Expr]

DEFAULT_RELATION = "linked_to"  # of an edge list
STATEMENT_FORMATS = ("RDF", "OBO")
PROPERTY_GRAPH_FORMATS = ("NetworkX", "GraphML", "node-link JSON")


@dataclass(frozen=True)
class Dialect:
    """The differences between one table layout and the default."""

    name: str
    # Space-separated normalized header names. If empty, `name` is matched against the format.
    required_names: str = ""
    role_names: RoleNames = field(default_factory=dict)  # overrides the default names of a role
    converters: Mapping[str, Callable[[pl.Expr], pl.Expr]] = field(default_factory=dict)  # by role
    # Roles that depend on several columns. These replace the cells of the role's own column.
    computed_roles: Mapping[str, RowExpression] = field(default_factory=dict)
    skipped_rows: tuple[RowExpression, str] | None = None  # rows that state no fact, and why
    default_relation: str | None = None  # for a table without a relation column
    has_literals: bool = False  # whether a quoted tail, after conversion, describes the head
    has_predictions: bool = False  # whether rows may be proposals instead of facts
    has_attributes: bool = True  # whether the other columns of an entity table are literals
    # For a layout without a header: a pattern of a tab-separated row, and the column names.
    implied_header: tuple[str, str] | None = None


_TEXT_ROLES = ("name", "aliases", "description")
_TEXT_ROLE_NAMES = {role: ENTITY_ROLE_NAMES[role] for role in _TEXT_ROLES}
# In a property graph, `weight` is often a count or a distance instead of a confidence.
_PROPERTY_GRAPH_ROLE_NAMES = {
    "confidence": [name for name in TRIPLE_ROLE_NAMES["confidence"] if name != "weight"]
}
_TERM_CONVERTERS = dict.fromkeys(TRIPLE_ROLE_NAMES, terms.extract_text)
_HPO_COMPUTED_ROLES: Mapping[str, RowExpression] = {
    "truth": lambda select: converters.is_hpo_observed(select).cast(pl.String)
}
_HPO_SKIPPED_ROWS = (
    converters.is_hpo_superseded,
    "have a frequency of zero for a fact that another row supports",
)

DEFAULT_DIALECT = Dialect(
    "plain", converters=dict.fromkeys(_TEXT_ROLES, converters.strip_language_tags)
)
TRIPLE_DIALECTS = [
    *(Dialect(format, has_literals=True) for format in STATEMENT_FORMATS),
    *(
        Dialect(
            format,
            role_names=_PROPERTY_GRAPH_ROLE_NAMES
            | split_role_names(head=":startid", tail=":endid"),
        )
        for format in PROPERTY_GRAPH_FORMATS
    ),
    Dialect("Hetionet", "source metaedge target"),
    Dialect(
        "PrimeKG",
        "xindex yindex",  # x_id is not unique across types
        split_role_names(
            head="xindex",
            tail="yindex",
            head_name="xname",
            tail_name="yname",
            head_type="xtype",
            tail_type="ytype",
        ),
    ),
    Dialect("KGX", "id subject predicate object"),
    Dialect(
        "KGTK",
        "node1 label node2",
        split_role_names(head="node1", relation="predicate relation label", tail="node2"),
        dict.fromkeys(("head_name", "tail_name"), converters.strip_language_tags),
        {"tail": lambda select: terms.convert_kgtk_value(select("tail"), select("head"))},
        (lambda _: pl.coalesce(pl.exclude(ROW_NUMBER)).str.starts_with("#"), "are comments"),
        has_literals=True,
    ),
    Dialect(
        "Neo4j",
        ":startid :endid",
        _PROPERTY_GRAPH_ROLE_NAMES
        | split_role_names(head=":startid", relation=":type type relation", tail=":endid"),
    ),
    Dialect(
        "APOC",  # CSV export
        "_start _end _type",
        _PROPERTY_GRAPH_ROLE_NAMES
        | _TEXT_ROLE_NAMES
        | split_role_names(head="_start", relation="_type", tail="_end", id="_id", type="_labels"),
        {"type": converters.convert_labels},
    ),
    Dialect(
        "APOC",  # JSON export
        "type label startid endid startlabels",
        split_role_names(
            head="startid",
            relation="label",
            tail="endid",
            confidence="propertiesconfidence propertiesprobability",
            id="id",
            name="propertiesname propertiestitle",
            description="propertiesdescription",
            type="labels",
        ),
    ),
    Dialect(
        "NELL",
        "entity relation value candidatesource",
        split_role_names(
            head="entity",
            tail="value",
            confidence="probability candidateprobability",
            mention="candidatesource",
            head_name="bestentityliteralstring",
            tail_name="bestvalueliteralstring",
            head_aliases="entityliteralstrings",
            tail_aliases="valueliteralstrings",
            head_type="categoriesforentity",
            tail_type="categoriesforvalue",
        ),
        {
            "relation": lambda cell: cell.str.strip_prefix("candidate:"),
            "confidence": converters.parse_max_probability,
            "mention": converters.extract_pattern_words,
            **dict.fromkeys(("head_aliases", "tail_aliases"), converters.convert_quoted_list),
            **dict.fromkeys(("head_type", "tail_type"), converters.convert_spaced_list),
        },
    ),
    Dialect(
        "Neptune",
        "~from ~to",
        _PROPERTY_GRAPH_ROLE_NAMES | split_role_names(head="~from", relation="~label", tail="~to"),
    ),
    Dialect(
        "SSSOM",
        "subjectid predicateid objectid",
        split_role_names(
            head="subjectid", relation="predicateid", tail="objectid", date="mappingdate date"
        ),
        skipped_rows=(converters.has_no_sssom_term, "map to sssom:NoTermFound"),
    ),
    Dialect(
        "HPO annotations",
        "databaseid qualifier hpoid aspect",
        split_role_names(
            head="databaseid",
            relation="aspect",
            tail="hpoid",
            negated="qualifier",
            frequency="frequency",
            date="biocuration",
            head_name="diseasename",
        ),
        {"relation": converters.convert_hpo_aspect, "date": converters.extract_earliest_date},
        _HPO_COMPUTED_ROLES,
        _HPO_SKIPPED_ROWS,
    ),
    Dialect(
        "HPO annotations",  # genes_to_phenotype.txt and phenotype_to_genes.txt
        "ncbigeneid genesymbol hpoid hponame",
        split_role_names(
            head="ncbigeneid",
            tail="hpoid",
            frequency="frequency",
            head_name="genesymbol",
            tail_name="hponame",
        ),
        {"head": lambda cell: "NCBIGene:" + cell.str.strip_prefix("NCBIGene:")},
        _HPO_COMPUTED_ROLES,
        _HPO_SKIPPED_ROWS,
        default_relation="has_phenotype",
    ),
    Dialect(
        "GAF",
        "db dbobjectid qualifier goid aspect",
        split_role_names(
            head="dbobjectid",
            relation="qualifier",
            tail="goid",
            head_prefix="db",
            aspect="aspect",
            head_name="dbobjectsymbol",
            head_aliases="dbobjectsynonym",
            head_description="dbobjectname",
            head_type="dbobjecttype",
        ),
        computed_roles={
            "head": lambda select: select("head_prefix") + ":" + select("head"),
            "relation": converters.compute_gaf_relation,
            "negated": converters.compute_gaf_negation,
        },
        implied_header=(
            r"(?:[^\t]*\t){4}GO:\d{7}\t(?:[^\t]*\t){3}[PFC](?:\t[^\t]*){6}",
            "DB DB_Object_ID DB_Object_Symbol Qualifier GO_ID DB_Reference Evidence_Code With_From "
            "Aspect DB_Object_Name DB_Object_Synonym DB_Object_Type Taxon Date Assigned_By "
            "Annotation_Extension Gene_Product_Form_ID",
        ),
    ),
    *(
        Dialect(
            "STRING",
            f"{head} {tail} combinedscore",
            split_role_names(head=head, tail=tail, confidence="combinedscore", **name_roles),
            {"confidence": converters.convert_string_score},
            default_relation="interacts_with",
        )
        for head, tail, name_roles in (
            ("protein1", "protein2", {}),
            ("node1stringid", "node2stringid", {"head_name": "node1", "tail_name": "node2"}),
        )
    ),
    Dialect(
        "GraphRAG",
        "humanreadableid source target",
        _PROPERTY_GRAPH_ROLE_NAMES
        | split_role_names(head="source", tail="target", mention="description"),
        default_relation="related_to",
    ),
    *(
        Dialect(
            "factfill",
            f"head relation tail probability {name}",
            split_role_names(confidence="probability", status="status"),
            has_predictions=True,
        )
        for name in ("status", "mirror", "share")  # from score, populate and predict
    ),
]
# These are recognized by their cells, under any header or none.
SPARQL_DIALECT = Dialect(
    "SPARQL results",
    converters={**_TERM_CONVERTERS, "tail": terms.convert_sparql_value},
    has_literals=True,
)
QUOTED_LITERAL_DIALECT = Dialect(
    "RDF terms", converters={**_TERM_CONVERTERS, "tail": terms.convert_term}, has_literals=True
)
LITERAL_DIALECT = Dialect(
    "literals", converters={**_TERM_CONVERTERS, "tail": terms.convert_literal}, has_literals=True
)
ENTITY_DIALECTS = [
    *(Dialect(format, role_names=split_role_names(id=":id")) for format in PROPERTY_GRAPH_FORMATS),
    # node_id is not unique across types
    Dialect("PrimeKG", "nodeindex", split_role_names(id="nodeindex"), has_attributes=False),
    Dialect("KGX", "id category", split_role_names(type="category")),
    Dialect(
        "Neo4j",
        ":id",
        split_role_names(id=":id", type=":label type"),
        {"type": converters.convert_labels, "aliases": lambda cell: cell.str.replace_all(";", "|")},
    ),
    Dialect(
        "APOC",
        "_id _labels",
        split_role_names(id="_id", type="_labels"),
        {"type": converters.convert_labels},
    ),
    Dialect(
        "Neptune",
        "~id",
        split_role_names(id="~id", type="~label"),
        {"type": lambda cell: cell.str.replace_all(";", "|")},
    ),
    Dialect(
        "STRING",
        "stringproteinid",
        split_role_names(id="stringproteinid", name="preferredname", description="annotation"),
    ),
    *(
        Dialect(
            "GraphRAG",  # its relationships refer to entities by title, not by id
            f"humanreadableid {name} description",
            split_role_names(id=name),
            computed_roles={"name": lambda select: select("id")},
            has_attributes=False,
        )
        for name in ("title", "name")
    ),
]


def detect_dialect(format: str, header: Sequence[str], dialects: Sequence[Dialect]) -> Dialect:
    """Return the first of `dialects` that matches `header` or `format`, or `DEFAULT_DIALECT`."""
    names = set(map(normalize_column_name, header))
    for dialect in dialects:
        required_names = dialect.required_names.split()
        if names.issuperset(required_names) if required_names else dialect.name == format:
            return dialect
    return DEFAULT_DIALECT


def find_implied_header(row: Sequence[str]) -> list[str] | None:
    """Return the column names of the headerless layout that `row` belongs to, if any."""
    layouts = (dialect.implied_header for dialect in TRIPLE_DIALECTS if dialect.implied_header)
    text = "\t".join(row)
    return next((names.split() for pattern, names in layouts if re.match(pattern, text)), None)
