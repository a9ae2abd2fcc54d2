"""Seeded workspaces: our packages held against `uv sync`, and our verdict on an edit against `uv lock --check`."""

import pytest
from support.seeded import uv_requirement_edits, uv_setting_edits, uv_source_edits
from support.seeded.common import FRESH, REFUSED, STALE, Edits, Indexes, Planner, changed_lines, describe_mismatch
from support.seeded.uv_workspaces import CORE, ROOT, Uv, selections

EDITS = Edits(uv_requirement_edits.EDITS | uv_source_edits.EDITS | uv_setting_edits.EDITS)
PLAIN_SEEDS = 3
SEEDS = [*range(PLAIN_SEEDS), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(PLAIN_SEEDS, 40))]


@pytest.fixture
def uv(tool, tmp_path, seed):
    with Indexes(tmp_path / "indexes") as indexes:
        tool.env["CUDALAYER_INDEX_URL"] = indexes.urls["main"]
        yield Uv(tool, indexes, seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_selection_gives_what_uv_sync_installs(tool, uv, seed):
    planner = Planner(tool, uv.shared_env)
    answers, mismatches = [], []
    for folder, words in selections(uv.workspace, uv.dice, 30 if seed < PLAIN_SEEDS else 60):
        expected, ours = uv.selection(folder, words), planner.selection(folder, words)
        answers.append(expected)
        if ours != expected:
            case = " ".join(["plan", folder, *words])
            mismatches.append(describe_mismatch(case, "uv", expected, uv.said, ours, planner.said))
    assert REFUSED in answers, f"seed {seed}: uv refused nothing"
    assert len({frozenset(found) for found in answers if found != REFUSED}) >= 6, f"seed {seed} has little variety"
    assert not mismatches, f"seed {seed}, in {tool.cwd}:\n" + "\n".join(mismatches)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_edit_makes_the_lock_stale_exactly_when_uv_says_so(tool, uv, seed):
    planner = Planner(tool, uv.shared_env)
    # A conflict may forbid the plain choice in a folder, and that refusal would hide the verdict.
    choices = [(ROOT, []), (CORE, []), (ROOT, ["--package=core"])]
    choices = [choice for choice in choices if uv.selection(*choice) != REFUSED]
    verdicts, mismatches = [], []
    for name, edited in EDITS.applied(uv.workspace, seed, step=5 if seed < PLAIN_SEEDS else 2):
        uv.write(edited)
        folder, words = uv.dice.choice(choices)
        expected, ours = uv.verdict(), planner.verdict(folder, words)
        verdicts.append(expected)
        if ours != expected:
            case = " ".join([f"{name}, then plan", folder, *words]) + changed_lines(
                uv.workspace.files(), edited.files()
            )
            mismatches.append(describe_mismatch(case, "uv", expected, uv.said, ours, planner.said))
    uv.write(uv.workspace)
    assert min(verdicts.count(FRESH), verdicts.count(STALE)) >= 5, f"seed {seed} has few edits of one verdict"
    assert not mismatches, f"seed {seed}, in {tool.cwd}:\n" + "\n".join(mismatches)
