"""Who is in a run, and whose work is read from where. A regrade builds on what the earlier run was given."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from grader.errors import GraderError
from grader.intake.submission import Submission, safe_id
from grader.results import Inputs, Results, Student

Person: TypeAlias = Submission | Student  # one to be marked, or one whom an earlier run marked


def remembered(given: Inputs, earlier: Inputs, only: Sequence[str]) -> Inputs:
    """What is given, and otherwise what was given before. Work that was sent apart stays with its class."""
    roster = given.roster or earlier.roster
    column = given.column or (earlier.column if roster == earlier.roster else None)
    sent = {id_: paths for id_, paths in earlier.sent.items() if id_ not in only}
    if only and not all(any(Path(path).is_relative_to(old) for old in earlier.paths) for path in given.paths):
        sent |= dict.fromkeys(only, given.paths)
    paths = earlier.paths if only else given.paths
    inputs = Inputs(paths, roster, column, given.overrides or earlier.overrides, sent if paths == earlier.paths else {})
    needed = {
        "--roster": None if given.roster else roster,
        "--overrides": None if given.overrides else inputs.overrides,
    }
    needed |= {f"--only {id_}": paths[0] for id_, paths in inputs.sent.items() if not only}
    for option, path in needed.items():
        if path and not Path(path).exists():
            raise GraderError(
                f"the earlier run in --out used {path}, which is gone. Restore it, or give {option} again"
            )
    return inputs


def gather(
    given: Inputs,
    inputs: Inputs,
    only: Sequence[str],
    earlier: Results | None,
    find: Callable[[Sequence[str]], list[Submission]],
    may_join: Callable[[str], bool],
) -> list[Person]:
    """The whole class from its files, or with `only` the earlier run's with those students read anew."""
    people: dict[str, Person] = {
        each.id: each for each in (earlier.students if only and earlier else find(given.paths))
    }
    for wanted, paths in (dict.fromkeys(only, given.paths) if only else inputs.sent).items():
        found, old = find(paths), people.get(wanted)
        new = next((each for each in found if each.id == wanted), None)
        if not new and len(only) <= len(found) == 1 and found[0].id not in people and (old or may_join(wanted)):
            new = replace(found[0], id=safe_id(wanted))  # a file sent on its own, under whatever name
        if not new:
            raise GraderError(
                f"--only: there is no submission with the id {wanted!r}. Use gradebook.csv's ids, or the roster's"
            )
        if old and not new.platform:
            new.name, new.late, new.platform, new.identifiers, new.folder = (
                old.name,
                old.late,
                old.platform,
                old.identifiers,
                old.folder,
            )
        people[wanted] = new
    return in_order([*people.values()])


def in_order(people: Sequence[Person]) -> list[Person]:
    return sorted(people, key=lambda person: person.id.casefold())
