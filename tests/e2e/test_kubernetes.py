"""The examples on a real node."""

import os
import shutil
import sys

import pytest
from support import real
from support.system import PROGRAMS, run


@pytest.mark.full
@pytest.mark.large
def test_the_indexed_job_builds_and_a_rollout_pulls_only_the_edit(tmp_path, python_base, debian):
    # Nothing can be fetched from within the namespaces, and nothing outlives them.
    real.fetch("12.8", "runtime,nvrtc,nvjitlink")
    real.fetch_service()
    namespaces = ("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
    env = os.environ | {"PYTHONPATH": str(PROGRAMS.parent)}
    said = run(*namespaces, sys.executable, PROGRAMS / "kubernetes_trial.py", tmp_path, python_base, env=env)
    print(said)
    assert "the rollout pulled" in said
    shutil.rmtree(tmp_path)
