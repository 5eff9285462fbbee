"""gradebook.csv: a row for each student, and a column for each check."""

import csv

import pandas as pd

from grader.course.tables import inert
from grader.results import Results


def gradebook(results: Results) -> bytes:
    rows = [
        {"id": inert(student.id), "name": inert(student.name), "score": student.score, "max_score": student.max_score}
        | {f"{c.family}.{c.check}": None if c.verdict == "undecided" else c.points for c in student.checks}
        for student in results.students
    ]
    table = pd.DataFrame(rows)
    table["automatic"] = [student.automatic for student in results.students]
    table["late"] = ["late" * student.late for student in results.students]
    table["review"] = [inert(" ".join(student.review)) for student in results.students]
    # Quoting every text keeps it in one cell where a spreadsheet splits on semicolons. Excel needs the BOM.
    return table.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")
