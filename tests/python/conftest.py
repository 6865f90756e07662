"""One trained run, and the installed `cross` command, for all the tests."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import cross_ttag
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(sys.executable).parent / "cross"
MARKUP = "<img src=x onerror=alert(1)>"


def request(url, route, options, token=""):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    made = urllib.request.Request(f"{url}/{route}", json.dumps(options).encode() if options else None, headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(made) as response:
        return json.load(response)


@pytest.fixture(scope="session", autouse=True)
def folder(tmp_path_factory):
    """The working directory, with the examples and a workspace of its own."""
    made = tmp_path_factory.mktemp("work")
    shutil.copytree(ROOT / "examples", made / "examples")
    with pytest.MonkeyPatch.context() as patch:
        for variable in ["CROSS_HOME", "CROSS_DATA_DIR", "CROSS_TOKEN"]:
            patch.delenv(variable, raising=False)
        patch.setenv("PATH", f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}")
        patch.chdir(made)
        yield made


@pytest.fixture(scope="session")
def mail(folder):
    """The example, and a few rows whose id and text are markup."""
    frame = pd.read_csv("examples/mail.csv")
    odd = frame[frame["from"] == "gas1@example.org"].tail(6).assign(to="<b>x</b>", subject=MARKUP)
    return pd.concat([frame, odd], ignore_index=True)


@pytest.fixture(scope="session")
def model(mail):
    return cross_ttag.train(mail, name="people", out="run", query_text=True, set={"train.epochs": 2}, progress=False)


@pytest.fixture(scope="session")
def cross():
    """Runs the command, and returns its JSON."""

    def run(*words):
        return json.loads(subprocess.run([COMMAND, *words, "--json"], stdout=subprocess.PIPE, check=True).stdout)

    return run


@pytest.fixture(scope="session")
def serving():
    """A context in which a run is served, which gives its standard output."""

    @contextlib.contextmanager
    def start(*words):
        with subprocess.Popen([COMMAND, "serve", *words, "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
            try:
                yield map(str.strip, process.stdout)
            finally:
                process.terminate()
        assert process.returncode == 0

    return start


@pytest.fixture(scope="session")
def link(model, serving):
    """The address, with the token that the server made."""
    with serving("run") as lines:
        next(lines)
        yield next(lines)


@pytest.fixture(scope="session")
def url(link):
    return link.split("/#token=")[0]


@pytest.fixture(scope="session")
def http(url, link):
    """Asks the server, and returns its JSON."""

    return lambda route, **options: request(url, route, options, link.split("#token=")[1])
