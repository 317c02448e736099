import os
import re
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from deapcta.cli import main

ROOT = Path(__file__).parents[1]

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
os.environ["PYTHONPATH"] = str(ROOT)  # so that worker processes find tests.toys

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `deapcta` in an empty folder, and checks that it succeeds, or fails with one clear message."""
    monkeypatch.chdir(tmp_path)

    def invoke(command, fails_with=None):
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        if fails_with is None:
            assert result.exit_code == 0, result.output
        else:
            assert result.exit_code != 0
            assert fails_with in result.stderr
            assert len(re.findall("^Error", result.stderr, re.MULTILINE)) == 1
            assert "Traceback" not in result.stderr
        return result.stdout

    return invoke
