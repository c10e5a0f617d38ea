"""Reader of the results of a SPARQL SELECT query, in JSON or XML."""

from dataclasses import replace
from typing import Any, Literal

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.readers.delimited import read_delimited
from factfill.io.statements.table import build_rdf_table
from factfill.io.statements.terms import collect_rows, encode_triples
from factfill.io.tabular.column_names import TRIPLE_ROLE_NAMES, match_roles
from factfill.io.tabular.raw_table import RawTable

_GRAPH_VARIABLES = {"g", "graph"}


def is_sparql_json(document: dict[str, Any]) -> bool:
    """Whether `document` is a SPARQL result, as opposed to a record with a nested `head`."""
    return isinstance(document.get("head"), dict) and bool({"results", "boolean"} & set(document))


def read_sparql_results(source_name: str, data: bytes, syntax: Literal["json", "xml"]) -> RawTable:
    """Read solutions that are triples as RDF, and any others as the same result in TSV."""
    import pyoxigraph as ox

    def parse_solutions() -> ox.QuerySolutions:
        result = ox.parse_query_results(data, ox.QueryResultsFormat.from_extension(syntax))
        if not isinstance(result, ox.QuerySolutions):
            raise FactfillError(
                f"{source_name} is the result of a SPARQL ASK query; use SELECT or CONSTRUCT"
            )
        return result

    try:
        if (triples := _extract_triples(parse_solutions())) is not None:
            return build_rdf_table(source_name, collect_rows(encode_triples(triples)))
        tsv = parse_solutions().serialize(format=ox.QueryResultsFormat.TSV) or b""
    except SyntaxError as error:
        raise FactfillError(
            f"{source_name} is not a valid SPARQL result ({error.msg[:200]}); fix it, or save "
            "the result as TSV"
        ) from None
    return replace(read_delimited(source_name, tsv, min_column_count=2), row_unit="row")


def _extract_triples(solutions: Any) -> list[Any] | None:
    """Return the solutions as triples, or None unless each is exactly an RDF triple or quad."""
    from pyoxigraph import Triple

    names = [variable.value for variable in solutions.variables]
    roles = match_roles(names, {role: TRIPLE_ROLE_NAMES[role] for role in TRIPLE_COLUMNS})
    if not len(roles) == len(set(names) - _GRAPH_VARIABLES) == len(TRIPLE_COLUMNS):
        return None
    try:
        return [Triple(*(row[roles[role]] for role in TRIPLE_COLUMNS)) for row in solutions]
    except TypeError:  # an unbound variable, or a literal before the tail
        return None
