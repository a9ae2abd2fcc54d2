"""Seeded projects: our packages held against `poetry install`, and our verdict against `poetry check --lock`."""

import pytest
from support.seeded.common import FRESH, REFUSED, STALE, Indexes, Planner, changed_lines, describe_mismatch
from support.seeded.poetry_edits import EDITS
from support.seeded.poetry_projects import Poetry, selections
from support.tool import Tool

PLAIN_SEEDS = 2
SEEDS = [*range(PLAIN_SEEDS), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(PLAIN_SEEDS, 15))]


@pytest.fixture(scope="module", params=SEEDS)
def seed(request):
    return request.param


@pytest.fixture(scope="module")
def locked(tmp_path_factory, seed):
    """Poetry and cudalayer on one project. Poetry is slow to lock, so the tests of a seed share that."""
    folder = tmp_path_factory.mktemp(f"poetry{seed}-")
    with Indexes(folder / "indexes") as indexes:
        tool = Tool(folder, CUDALAYER_INDEX_URL=indexes.urls["main"])
        yield Poetry(tool, indexes, seed), Planner(tool, indexes.env)


def test_each_selection_gives_what_poetry_installs(locked, seed):
    poetry, planner = locked
    answers, mismatches = [], []
    for words in selections(poetry.project, poetry.dice, 4 if seed < PLAIN_SEEDS else 14):
        expected, ours = poetry.selection(words), planner.selection(".", words, members=False)
        answers.append(expected)
        if ours != expected:
            case = " ".join(["plan .", *words])
            mismatches.append(describe_mismatch(case, "Poetry", expected, poetry.said, ours, planner.said))
    assert len({frozenset(found) for found in answers if found != REFUSED}) >= 3, f"seed {seed} has little variety"
    assert not mismatches, f"seed {seed}, Poetry {poetry.version}, in {poetry.root}:\n" + "\n".join(mismatches)


def test_an_edit_makes_the_lock_stale_exactly_when_poetry_says_so(locked, seed):
    poetry, planner = locked
    verdicts, mismatches = [], []
    try:
        for name, edited in EDITS.applied(poetry.project, seed, step=5 if seed < PLAIN_SEEDS else 2):
            poetry.write(edited)
            expected, ours = poetry.verdict(), planner.verdict(".", [])
            verdicts.append(expected)
            if ours != expected:
                case = name + changed_lines(poetry.project.files(), edited.files())
                mismatches.append(describe_mismatch(case, "Poetry", expected, poetry.said, ours, planner.said))
    finally:
        poetry.write(poetry.project)
    assert set(verdicts) == {FRESH, STALE}, f"seed {seed} has edits of one verdict only"
    assert not mismatches, f"seed {seed}, Poetry {poetry.version}, in {poetry.root}:\n" + "\n".join(mismatches)
