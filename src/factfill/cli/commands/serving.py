"""The `serve` and `verdicts` commands."""

import threading
import webbrowser
from typing import Annotated

from typer import Context, Option

import factfill
from factfill.cli.options import (
    DirectoryArgument,
    FormatOption,
    MissingShareOption,
    OutOption,
    PathList,
    ThreadsOption,
    make_file_option,
    make_option,
)
from factfill.cli.output import resolve_output_format, write_rows
from factfill.cli.summaries import print_line
from factfill.errors import FactfillError
from factfill.runtime.extras import require_extra

_TOKEN_HELP = "The bearer token of the API. Default: none on loopback, and random elsewhere."


def serve_model(
    context: Context,
    directory: DirectoryArgument,
    port: Annotated[int, make_option("Default: 8765. 0 selects a free port.", metavar="N")] = 8765,
    host: Annotated[
        str, make_option("Default: 127.0.0.1, for this machine only.", metavar="ADDRESS")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, Option(help=_TOKEN_HELP, envvar="FACTFILL_TOKEN", metavar="TEXT")
    ] = None,
    open_browser: Annotated[bool, make_option("Open the page in a browser.", "--open")] = False,
    missing_share: MissingShareOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Review proposals and explore the graph in a browser, or through an HTTP API."""
    require_extra("serve", "factfill serve")
    from factfill.runtime.threads import resolve_thread_count
    from factfill.web.app import create_app
    from factfill.web.model_loader import ModelLoader
    from factfill.web.server import create_listener, resolve_token, run_server

    def announce_url(url: str) -> None:
        print_line(url)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    token = resolve_token(host, token)
    with create_listener(host, port) as listener:
        loader = ModelLoader(directory.expanduser(), resolve_thread_count(threads), missing_share)
        app = create_app(loader, token, format_message=context.obj)
        run_server(app, listener, token, announce_url)


def list_verdicts(
    directory: DirectoryArgument,
    add: Annotated[
        PathList, make_file_option("Add the verdicts in a table with a judged_true column.")
    ] = None,
    curator: Annotated[
        str | None, make_option("Who made those. Default: your login name.", metavar="NAME")
    ] = None,
    history: Annotated[
        bool, make_option("List every verdict and withdrawal ever made.", "--history")
    ] = False,
    disagreements: Annotated[
        bool, make_option("List the verdicts on which curators differ.", "--disagreements")
    ] = False,
    format: FormatOption = None,
    out: OutOption = None,
) -> None:
    """List the facts that curators have judged true or false, or add verdicts from a file."""
    resolved_format = resolve_output_format(format, out, input_paths=add or ())
    if resolved_format == "nt" and (history or disagreements):
        raise FactfillError("N-Triples holds only facts; choose another format for this list")
    rows = factfill.verdicts(
        directory, add=add or None, curator=curator, history=history, disagreements=disagreements
    )
    if not add or format or out or history or disagreements:
        write_rows(rows, format=format, out=out)
