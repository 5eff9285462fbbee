"""One submission in, one student's automatic result out."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.assignment import Assignment
from grader.bayes.integrators import Integrator
from grader.cases.draws import Draws
from grader.cases.pool import Pool
from grader.engine import scoring
from grader.engine.choice import Examiner
from grader.engine.family import Marked, mark_family
from grader.engine.problems import MarkedProblems, ProblemMarker
from grader.engine.remarks import on_loading
from grader.errors import GraderError, RefusedError, UnavailableError
from grader.formulas.session import Reading, WithFormulas
from grader.hooks import hook
from grader.intake.documents import running_cells
from grader.intake.reading import Files, read
from grader.intake.submission import Submission
from grader.languages import LANGUAGES
from grader.likelihood.built_in import BUILT_IN
from grader.likelihood.models import Convention
from grader.likelihood.own_files import raise_if_theirs
from grader.problems.data import plain_id
from grader.problems.key import Key
from grader.problems.settings import STUDENT
from grader.results import Check, Student, unmarked
from grader.runtime.launch import Launcher
from grader.runtime.python.batch import describe
from grader.runtime.session import InProcess, Isolated, Session, StoppedError, Version, Wanted
from grader.text import listing

_USUAL_CASES = 100
_STUDENT = re.compile(rf"""(?m)^{STUDENT} *(=|<-) *["']?([^"'#\s][^"'#\n]*)""")


class Marker:
    def __init__(
        self, assignment: Assignment, draws: Mapping[str, Draws], *, plots: bool = False, oracle: bool = True
    ) -> None:
        self.assignment, self.plots, self.models = assignment, plots, assignment.models
        self.maximum = assignment.max_automatic
        self.pools = {model.name: Pool(model, draws[model.name]) for model in self.models}
        self.key = assignment.key
        self.wanted = Wanted(
            {model.name: model.title for model in self.models},
            sorted({ending for model in self.models for part in assignment.parts(model) for ending in part.endings}),
            [f"{name}_{part}" for name, problem in assignment.problems.items() for part in problem.automatic]
            + [STUDENT] * bool(self.key.with_own_data),
        )
        self.slots = assignment.slots if "formulas" in assignment.languages else None
        self.closed_forms: dict[Convention, Integrator | None] = {}
        if oracle and (closed_forms := hook("closed_forms")):
            self.closed_forms = {
                each: closed_forms(assignment, model, each) for model in self.models for each in model.conventions
            }

    def mark_namespace(self, namespace: Mapping[str, Any]) -> Student:
        """Functions that already live in this process."""
        cells = running_cells(namespace)
        session = InProcess(namespace, {path: cell.name for path, cell in cells.items()}, self.wanted)
        files = Files(list(cells.values()))
        student = Student("your answers", None, self.maximum, sources=files.sources)
        try:
            return self._marked(student, session, files, self.key.for_student(_declared_id(session.load(()))), False)
        except Exception as error:
            raise_if_theirs(error, self.assignment.own_files)
            raise

    def mark(self, submission: Submission, launcher: Launcher) -> Student:
        """A fault that would befall every student, such as a full disk, is raised."""
        student = unmarked(submission, self.maximum)
        try:
            files = read(submission, list(self.assignment.sections), self.slots.labels if self.slots else None)
            student = replace(student, sources=files.sources, sha256=files.sha256, notes=[*student.notes, *files.notes])
            if not files.sources:
                raise RefusedError(" ".join(files.problems))
            language = LANGUAGES[files.sources[0].language]
            if language.name not in self.assignment.languages and files.sources[-1].language == "formulas":
                files.sources = [source for source in files.sources if source.language == "formulas"]
            elif language.name not in self.assignment.languages:
                allowed = listing((LANGUAGES[name].title for name in self.assignment.languages), "or")
                raise RefusedError(f"The answer is in {language.title}, and this assignment asks for {allowed}.")
            # The data must be there before the code runs. The text suggests whose they are, and the run confirms it.
            written = [found[-1] for source in files.sources for found in _STUDENT.findall(source.text)]
            data_id = next((each for each in reversed(written) if each.strip() not in ("None", "NULL")), submission.id)
            marked = self._mark_on(data_id, student, files, launcher)
            if plain_id(marked.data_id) not in ("", plain_id(data_id)):
                return self._mark_on(marked.data_id, student, files, launcher)
            return marked
        except StoppedError as stop:
            return self._refused(student, f"Loading the submission {stop.reason}.")
        except RefusedError as error:
            return self._refused(student, str(error))
        except UnavailableError as error:
            return _with_doubts(replace(student, problem=str(error)), [str(error)])
        except (GraderError, OSError):
            raise
        except Exception as error:  # It is our fault, so there is no mark at all, and the class goes on.
            raise_if_theirs(error, self.assignment.own_files)
            return _with_doubts(student, [f"The grader itself failed on this submission: {describe(error)}"])

    def _mark_on(self, data_id: str, student: Student, files: Files, launcher: Launcher) -> Student:
        key, protocol = self.key.for_student(data_id), LANGUAGES[files.sources[0].language].protocol
        folders = {PurePosixPath(), *(PurePosixPath(source.name).parent for source in files.sources)}
        data = files.data | {str(folder / name): content for name, content in key.files().items() for folder in folders}
        limits, scale = self.assignment.limits, max(1, self.assignment.cases / _USUAL_CASES)
        code = [source for source in files.sources if LANGUAGES[source.language].protocol]
        with (
            Isolated(launcher, protocol, code, data, self.wanted, limits, scale)
            if protocol
            else nullcontext() as worker
        ):
            session = WithFormulas(self.slots, worker) if self.slots and code != files.sources else worker
            assert session
            return self._marked(student, session, files, key, True)

    def _refused(self, student: Student, problem: str) -> Student:
        by_hand = self.assignment.by_hand
        names = {tuple(name.split(".")): worth for name, worth in self.assignment.items.items() if name not in by_hand}
        checks = [Check(family, check, "missing", 0, worth) for (family, check), worth in names.items()]
        return _with_doubts(replace(student, problem=problem, score=0.0, automatic=0.0, checks=checks), [problem])

    @np.errstate(all="ignore")
    def _marked(self, student: Student, session: Session, files: Files, key: Key, can_reload: bool) -> Student:
        examiner = Examiner(session, self.assignment, self.pools, self.closed_forms, can_reload)
        first = examiner.first_view(files.sources)
        version = examiner.version(first.sources)
        # Every verdict is in before anything is explained, so that explaining cannot touch one.
        examinations = [examiner.examine(model, files.sources) for model in self.models]
        families = [mark_family(examiner, each, files, self.plots) for each in examinations]
        rerun = partial(session.load, version.sources) if can_reload else None
        problems_marked = ProblemMarker(self.assignment, key, version, rerun, self.plots).mark()
        sections: list[Marked | MarkedProblems] = [*families, problems_marked]
        checks = [check for section in sections for check in section.checks]
        score = scoring.total([check.verdict for check in checks], [check.points for check in checks])
        notes = [*student.notes, *on_loading(version), *(note for section in sections for note in section.notes)]
        doubts, data_id = [doubt for section in sections for doubt in section.doubts], _declared_id(version)
        if key.with_own_data and not data_id:
            doubts.append(f"{STUDENT} is not set, so the data are those of the id “{key.student}”.")
            notes.append(doubts[-1])
        problems = list(files.problems)
        if (
            not version.contents.definitions
            and all(check.verdict == "missing" for check in problems_marked.checks)
            and not score
        ):
            unreadable = [note for note in version.contents.notes if note.kind == "unreadable"]
            if unreadable:
                place = version.sources[unreadable[0].source].place(unreadable[0].line)
                problems.append(f"No answer can be run, because at {place} {unreadable[0].text}.")
            elif not problems:
                problems.append(self._unanswered(version))
        if score == self.maximum:
            notes, problems = notes + problems, []
        join_fixes = hook("join_fixes")
        student = replace(
            student,
            score=score,
            automatic=score,
            problem=" ".join(problems) or None,
            awaits=sorted({package for section in sections for package in section.awaits}),
            data_id=data_id,
            notes=list(dict.fromkeys(notes)),
            checks=checks,
            readings=_readings(session, version, families),
            families=[family.result for family in families],
            mistakes=[mistake for section in sections for mistake in section.mistakes],
            fix=join_fixes(examiner, files.sources, families) if join_fixes else None,
        )
        return _with_doubts(student, [*([student.problem] if student.problem else []), *doubts])

    def _unanswered(self, version: Version) -> str:
        """A starter has worked examples of other families too, but it mentions those that are asked."""
        others = [name for name in version.contents.names if name.removesuffix("_prior") in BUILT_IN]
        is_mentioned = any(f"{name}_prior" in source.text for name in self.pools for source in version.sources)
        if others and self.pools and not is_mentioned:
            return (
                f"There is {others[0]}, but “{self.assignment.title}” asks about {listing(self.pools)}. "
                "Is this file, or this checker, for another homework?"
            )
        parts = [
            f"{m.name}_{p.name}"
            for m in self.models
            for p in self.assignment.parts(m)[m.name in self.assignment.priors :]
        ]
        return f"Nothing is answered yet. Start with {[*parts, *self.wanted.values][0]}, and check again."


def _readings(session: Session, version: Version, families: Sequence[Marked]) -> list[Reading]:
    """Each family's formulas are shown in the reading that was marked. A hint is given only where marks were lost."""
    if not isinstance(session, WithFormulas):
        return []
    found = []
    for family in families:
        is_right = all(check.verdict == "pass" for check in family.checks)
        own = [each for each in session.readings(family.version) if each.section == family.result.name]
        found += [replace(each, hint="") if is_right else each for each in own]
    names = {family.result.name for family in families}
    return [*found, *(each for each in session.readings(version) if each.section not in names)]


def _declared_id(version: Version) -> str:
    given = version.contents.values.get(STUDENT)
    return (given.text.strip() or "".join(f"{each:.15g}" for each in given.numbers)) if given else ""


def _with_doubts(student: Student, doubts: Sequence[str]) -> Student:
    every = list(dict.fromkeys([*student.doubts, *doubts]))
    return replace(student, doubts=every, review=every)
