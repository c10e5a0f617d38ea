"""The recognized header names of each column role, and their normalization and matching."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

type RoleNames = Mapping[str, Sequence[str]]  # role -> normalized names, in priority order
type RoleIndices = dict[str, int]  # role -> column index


def split_role_names(**names_by_role: str) -> dict[str, Sequence[str]]:
    """Build `RoleNames` from one space-separated string of names for each role."""
    return {role: names.split() for role, names in names_by_role.items()}


# The stems of the names of a head and its tail. A weak stem also has other meanings: `source` may
# be provenance, and `start` a date.
STRONG_STEM_PAIRS = [
    *[("head", "tail"), ("subject", "object"), ("subj", "obj"), ("node1", "node2")],
    *[("entity1", "entity2"), ("subjekt", "objekt"), ("sujet", "objet"), ("sujeto", "objeto")],
    ("头实体", "尾实体"),
]
WEAK_STEM_PAIRS = [
    *[("source", "target"), ("source", "destination"), ("src", "dst"), ("src", "tgt")],
    *[("from", "to"), ("start", "end")],
]
LETTER_PAIRS = [("h", "t"), ("s", "o")]
ID_SUFFIXES = ["id", "cui", "curie", "uri", "iri", "nodeid", "entityid", "node", "entity"]
WEAK_NAMES = split_role_names(  # yield to the other names of their role
    relation="property edge interaction type label edgelabel relationname predicatelabel :type r p",
    confidence="weight",
    truth="label truth groundtruth gold true valid isvalid correct holds exists positive "
    "ispositive isfact verdict",
    negated="negation negative neg not false rejected isrejected refuted retracted",
    date="timestamp datetime time year added addedat addedon created createdat createdon "
    "datecreated creationdate eventdate publicationdate firstseen",
)


def _list_endpoint_names(side: int) -> str:
    """Return the names of the head, if `side` is 0, or of the tail, in priority order."""
    names = [pair[side] + suffix for pair in STRONG_STEM_PAIRS for suffix in ("", *ID_SUFFIXES)]
    names += [pair[side] + suffix for pair in WEAK_STEM_PAIRS for suffix in (*ID_SUFFIXES, "")]
    return " ".join(dict.fromkeys([*names, *(pair[side] for pair in LETTER_PAIRS)]))


TRIPLE_ROLE_NAMES = split_role_names(
    head=f":startid _start {_list_endpoint_names(0)}",
    relation="predicate relation relationid predicateid predicateuri predicateiri relationship "
    "relationtype relationshiptype reltype rel pred edgetype metaedge property edge interaction "
    "_type type label edgelabel :type prädikat prédicat predicado 关系 relationname "
    "predicatelabel r p",
    tail=f":endid _end {_list_endpoint_names(1)}",
    confidence="confidence confidencescore conf probability prob weight",
    mention="mention mentions relationmention",
    date=" ".join(["date dateadded", *WEAK_NAMES["date"]]),
    negated=" ".join(
        ["negated isnegated isnegative isfalse predicatemodifier", *WEAK_NAMES["negated"]]
    ),
    truth=" ".join(["judgedtrue istrue truthvalue iscorrect", *WEAK_NAMES["truth"]]),
    head_name="headname headlabel subjectname subjectlabel slabel node1label",
    tail_name="tailname taillabel objectname objectlabel olabel node2label",
    head_type="headtype subjecttype subjectcategory",
    tail_type="tailtype objecttype objectcategory",
)
ENTITY_ROLE_NAMES = split_role_names(
    id="id :id _id entity entityid identifier node nodeid curie uri iri",
    name="name entityname nodename label title",
    aliases="aliases alias synonyms synonym",
    description="description desc definition text abstract",
    type="type entitytype nodetype category kind class",
)
RELATION_ROLE_NAMES = {  # of a table that describes relations
    **ENTITY_ROLE_NAMES,
    "id": ["id", "relation", "relationid", "predicate", "property", *ENTITY_ROLE_NAMES["id"]],
    "name": [*ENTITY_ROLE_NAMES["name"], "relationname"],
}
ID_NAME_PATTERN = r".*(?:[\W_](?i:ids?)|[a-z]I[dD]s?)"  # as in gene_id and geneId, but not in acid
# Neo4j's `movie:ID(Movie){label:Film}`, APOC's `_id` and Neptune's `~id` are not the property id.
_RESERVED_NAME_PATTERN = re.compile(
    r"(?:(?P<neo4j>:(?:start.?id|end.?id|id|type|label))(?:\((?P<id_group>[^()]*)\))?(?:\{.*\})?|"
    r"^(?P<prefixed>_(?:id|labels|start|end|type)|~(?:id|label|from|to)))$",
    re.IGNORECASE,
)
_DATA_TYPE_PATTERN = (
    r"(?i::(?:string|float|double|int|long|short|byte|bool|boolean|date|datetime)"
    r"(?:\((?:single|set)\))?(?:\[\])?$)"
)
_IGNORED_PATTERN = rf"\([^()]*\)$|{_DATA_TYPE_PATTERN}|[\W_]"


@lru_cache(maxsize=4096)  # header detection tries each of the first rows several times
def normalize_column_name(name: str) -> str:
    """Case-fold `name`, and remove its punctuation, data type and parenthesized suffix."""
    name = _normalize_unicode(name).casefold()
    if reserved := _RESERVED_NAME_PATTERN.search(name):
        return reserved["prefixed"] or ":" + re.sub(_IGNORED_PATTERN, "", reserved["neo4j"])
    return re.sub(_IGNORED_PATTERN, "", name)


def strip_column_syntax(name: str) -> str:
    """Return `name` without the `?` of a SPARQL variable, or a data type such as `:int`."""
    return re.sub(_DATA_TYPE_PATTERN, "", name).removeprefix("?")


def find_suffixed_names(header: Sequence[str]) -> RoleNames:
    """Return the names that add one word to both stems of a pair, such as `subject_mesh`.

    Words for an entity's name are used only if there is no other.
    """
    names = list(map(normalize_column_name, header))
    pairs = {
        name: tail_stem + suffix
        for head_stem, tail_stem in STRONG_STEM_PAIRS + WEAK_STEM_PAIRS
        for name in names
        if name.startswith(head_stem)
        and re.fullmatch("[a-z]{3,}", suffix := name.removeprefix(head_stem))
        and tail_stem + suffix in names
        and not suffix.endswith(("type", "category", "date", "time", "year"))
    }
    pairs = {h: t for h, t in pairs.items() if not h.endswith(("name", "label"))} or pairs
    return {"head": list(pairs), "tail": list(pairs.values())} if pairs else {}


def find_variable_names(header: Sequence[str]) -> RoleNames:
    """Return the entity roles of a header that starts as Wikidata's `item,itemLabel` does."""
    if not header or f"{header[0]}Label" not in header:
        return {}
    suffixes = {"id": "", "name": "label", "aliases": "altlabel", "description": "description"}
    return {role: [normalize_column_name(header[0]) + suffix] for role, suffix in suffixes.items()}


def parse_id_group(name: str) -> str | None:
    """Return "Movie" for Neo4j's `:ID(Movie)`: the group within which an id is unique."""
    reserved = _RESERVED_NAME_PATTERN.search(_normalize_unicode(name))
    if reserved and reserved["neo4j"] and reserved["neo4j"].lower().endswith("id"):
        return reserved["id_group"]
    return None


def match_roles(header: Sequence[str], role_names: RoleNames) -> RoleIndices:
    """Assign each role its best unassigned column. Roles with a single name are assigned first."""
    unassigned: list[str | None] = [normalize_column_name(name) for name in header]
    roles = {}
    for role in sorted(role_names, key=lambda role: len(role_names[role]) > 1):
        if matching_names := [name for name in role_names[role] if name in unassigned]:
            roles[role] = unassigned.index(matching_names[0])
            unassigned[roles[role]] = None
    return roles


def _normalize_unicode(name: str) -> str:
    return unicodedata.normalize("NFKC", name[:200]).strip()
