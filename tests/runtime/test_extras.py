import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from factfill.errors import FactfillError
from factfill.runtime import extras


@pytest.fixture
def get_error_message(monkeypatch):
    def get_error_message(extra, version):
        monkeypatch.setitem(sys.modules, extras._EXTRA_MODULES[extra][-1], None)
        monkeypatch.setattr(extras, "sys", SimpleNamespace(version_info=version))
        with pytest.raises(FactfillError, match=f"^this step needs the {extra} extra") as error:
            extras.require_extra(extra, "this step")
        message = str(error.value)
        assert ("`encoder='words'`" in message) == (extra == "text")
        return message

    return get_error_message


@pytest.mark.parametrize(
    ("extra", "minor_version"), [("text", 14), ("ray", 14), ("plots", 15), ("serve", 15)]
)
def test_require_extra_gives_the_install_command(extra, minor_version, get_error_message):
    message = get_error_message(extra, (3, minor_version, 0))
    assert f"pip install '.[{extra}]'" in message
    assert "3.14" not in message


@pytest.mark.parametrize("extra", ["text", "ray"])
@pytest.mark.parametrize("minor_version", [15, 16])
def test_require_extra_asks_for_python_314_if_no_build_exists(
    extra, minor_version, get_error_message
):
    message = get_error_message(extra, (3, minor_version, 0))
    assert "needs Python 3.14" in message
    assert "pip install" not in message


def test_require_extra_accepts_an_installed_module_without_importing_it(tmp_path, monkeypatch):
    (tmp_path / "installed_module.py").write_text("raise AssertionError")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(extras._EXTRA_MODULES, "ray", ("installed_module",))
    extras.require_extra("ray", "this step")


def test_extra_names_match_pyproject():
    pyproject = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    declared_extras = pyproject["project"]["optional-dependencies"].keys() - {"dev"}
    assert extras._EXTRA_MODULES.keys() == declared_extras
