"""Round trips through each platform's formats, and the instructor's tables as spreadsheets save them."""

import csv
import io
import zipfile

import pytest
from support import RIGHT, WRONG_TAU, by_id, command, grade, rows, snapshot, write, zipped

from grader import GraderError

CANVAS = {
    "núñezjosé_101_9001_hw.py": RIGHT,
    "leesam_102_9002_hw.py": RIGHT,
    "leesam_103_9003_my hw (1).py": WRONG_TAU,
    "againann_104_9004_hw.py": WRONG_TAU,
    "againann_104_9010_hw-1.py": RIGHT,
    "lately_LATE_105_9005_hw.py": WRONG_TAU,
    "excusedeve_107_9007_hw.py": RIGHT,
    "stranger_999_9009_hw.py": RIGHT,
}
CANVAS_ROSTER = [
    ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (11)", "Take-home (12)", "Current Score"],
    ["", "", "", "", "", "", "Manual Posting", ""],
    ["    Points Possible", "", "", "", "", "5.00", "10.00", "(read only)"],
    ["Núñez, José", "101", "007", "jn", "A", "4.50", "", "90"],
    ["Lee, Sam", "102", "008", "sl1", "A", "3.00", "", "60"],
    ["Lee, Sam", "103", "009", "sl2", "A", "", "1.50", ""],
    ["Again, Ann", "104", "010", "aa", "A", "", "", ""],
    ["Lately", "105", "011", "l", "A", "", "", ""],
    ["Absent, Al", "106", "012", "al", "A", "", "", ""],
    ["Excused, Eve", "107", "013", "ee", "A", "", "EX", ""],
    ["Student, Test", "108", "", "t", "A", "", "", ""],
]


def saved(table, separator=",", encoding="utf-8", above=(), change=lambda cell: cell):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*above, *([change(cell) for cell in row] for row in table)])
    return text.getvalue().encode(encoding)


def comma(cell):
    return cell.replace(".", ",") if cell.replace(".", "").isdigit() else cell


SAVINGS = {
    "BOM": lambda table: saved(table, encoding="utf-8-sig"),
    "semicolons and decimal commas": lambda table: saved(table, ";", change=comma),
    "Windows": lambda table: saved(table, encoding="cp1252"),
    "Unicode text": lambda table: saved(table, "\t", "utf-16"),
    "blank rows": lambda table: saved([line for row in table for line in (row, [""] * len(row), [])]),
    "a title": lambda table: saved(table, above=[["Statistics, autumn"], []]),
}


@pytest.fixture(scope="module")
def canvas(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("canvas"), {"in.zip": zipped(CANVAS), "roster.csv": saved(CANVAS_ROSTER)})
    return grade(folder / "in.zip", folder / "out", roster=folder / "roster.csv", column="take-home"), folder


def test_canvas_round_trip(canvas):
    results, folder = canvas
    header, _, possible, *table = rows(folder / "out" / "upload.csv")
    assert header == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Take-home (12)"]
    assert possible == ["    Points Possible", "", "", "", "", "10.00"]
    assert [row[-1] for row in table] == ["10", "10", "7.25", "10", "7.25", "", "EX", ""]
    assert [row[:5] for row in table] == [row[:5] for row in CANVAS_ROSTER[3:]]
    assert results.absent == ["Absent, Al (106)"]
    assert "stranger_999 matches no row" in " ".join(results.notices)
    assert [student.id for student in results.students if student.late] == ["lately_105"]
    assert by_id(results)["núñezjosé_101"].name == "Núñez, José"
    assert "the newest counts" in (folder / "out" / "reports" / "againann_104.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_roster_as_spreadsheets_save_it(canvas, tmp_path, saving):
    write(tmp_path, {"roster.csv": SAVINGS[saving](CANVAS_ROSTER)})
    write(tmp_path, {"out/results.json": (canvas[1] / "out" / "results.json").read_bytes()})
    grade(canvas[1] / "in.zip", tmp_path / "out", roster=tmp_path / "roster.csv", column="12", only=["leesam_103"])
    assert (tmp_path / "out" / "upload.csv").read_bytes() == (canvas[1] / "out" / "upload.csv").read_bytes()


def test_an_ambiguous_column_is_asked_for(canvas, tmp_path):
    with pytest.raises(GraderError, match=r"--column: 'Quiz \(11\)' or 'Take-home \(12\)'"):
        grade(canvas[1] / "in.zip", tmp_path, roster=canvas[1] / "roster.csv")


@pytest.mark.parametrize("joint", ["/", "_/", "_"], ids=["folders", "before 4.1", "flat"])
def test_moodle_round_trip(tmp_path, joint):
    people = {"José Núñez_11": RIGHT, "Sam Lee_12": RIGHT, "Sam Lee_13": WRONG_TAU}
    write(tmp_path / "in", {f"{who}_assignsubmission_file{joint}hw.py": code for who, code in people.items()})
    header = "Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,Last modified (grade)"
    statuses = {
        "11,José Núñez": "Submitted",
        "12,Sam Lee": "Submitted - 2 hours late",
        "13,Sam Lee": "Submitted",
        "14,Al Absent": "No submission",
    }
    lines = [f"Participant {who},{who[:2]}@example.org,{status},,100.00,Yes,-" for who, status in statuses.items()]
    write(tmp_path, {"sheet.csv": "\n".join([header, *lines])})
    results = grade(tmp_path / "in", tmp_path / "out", roster=tmp_path / "sheet.csv")
    sheet, upload = rows(tmp_path / "sheet.csv"), rows(tmp_path / "out" / "upload.csv")
    assert [row.pop(4) for row in upload] == ["Grade", "100", "100", "72.5", ""]
    assert upload == [row[:4] + row[5:] for row in sheet]
    assert [student.late for student in results.students] == [False, True, False]
    assert results.absent == ["Al Absent (Participant 14)"]
    feedback = zipfile.ZipFile(tmp_path / "out" / "feedback.zip")
    assert feedback.namelist() == [
        f"{who}_assignsubmission_file{joint[:-1] if '/' in joint else '_'}/report.html" for who in people
    ]
    assert "14.5" in feedback.read(feedback.namelist()[2]).decode()


def test_gradescope_round_trip(tmp_path):
    attempts = [
        (1, "José Núñez", "007", "10:00", RIGHT),
        (2, "Sam Lee", "008", "12:00", RIGHT),
        (3, "Sam Lee", "008", "11:00", WRONG_TAU),
        (4, "Sam Lee", "009", "11:00", WRONG_TAU),
        (5, "Al Absent", "999", "11:00", RIGHT),  # a namesake who is not on the roster
    ]
    metadata = "".join(
        f"submission_{n}:\n  :submitters:\n  - :name: {name}\n    :sid: '{sid}'\n    :email: s{sid}@example.org\n"
        f"  :created_at: 2026-10-01 {time}:00.000000000 Z\n"
        for n, name, sid, time, _ in attempts
    )
    files = {f"export/submission_{n}/hw.py": code for n, *_, code in attempts} | {
        "export/submission_metadata.yml": metadata
    }
    roster = "ID,Name,Email\n7,José Núñez,\n8,Sam Lee,\n9,Sam Lee,\n10,Al Absent,\n"  # the leading zeros are lost
    write(tmp_path, {"in.zip": zipped(files), "roster.csv": roster})
    results = grade(tmp_path / "in.zip", tmp_path / "out", roster=tmp_path / "roster.csv")
    assert [row[-1] for row in rows(tmp_path / "out" / "upload.csv")] == ["score", "20", "20", "14.5", ""]
    assert "the newest counts" in by_id(results)["008"].notes[0]
    assert results.absent == ["Al Absent (10)"]


def test_a_plain_roster_matches_ids_emails_and_names_but_never_guesses(tmp_path):
    write(tmp_path / "in", dict.fromkeys(["0042.py", "bo.py", "cy_doe.py", "Sam Lee.py"], RIGHT))
    write(tmp_path, {"roster.csv": 'id,name,email\n42,A,\n2,B,bo@example.org\n3,"Doe, Cy",\n4,Sam Lee,\n5,Sam Lee,\n'})
    results = grade(tmp_path / "in", tmp_path / "out", roster=tmp_path / "roster.csv")
    assert [row[-1] for row in rows(tmp_path / "out" / "upload.csv")] == ["score", "20", "20", "20", "", ""]
    assert "Sam Lee matches Sam Lee (4) and Sam Lee (5)" in results.notices[0]


OVERRIDES = [
    ["ID", "Check", "Mark", "Deduction", "Comment"],
    ["7", "negbin.conjugacy", "2.5", "", "Right on paper; très bien"],
    ["007", "", "", "0.5", "Late"],
    ["bo", "", "11", "", "<b>Appeal</b>"],
]


@pytest.mark.parametrize("saving", ["clean", *SAVINGS])
def test_overrides_as_spreadsheets_save_them(tmp_path, saving):
    write(
        tmp_path, {"in/007.py": WRONG_TAU, "in/bo.py": "", "out/overrides.csv": SAVINGS.get(saving, saved)(OVERRIDES)}
    )
    students = grade(tmp_path / "in", tmp_path / "out").students
    assert [(student.automatic, student.score) for student in students] == [(14.5, 16.5), (0, 11)]
    report = (tmp_path / "out" / "reports" / "007.html").read_text(encoding="utf-8")
    assert all(text in report for text in ("Automatic mark", "14.5", "16.5", "très bien"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,mark\nnobody,1", "row 2: no student in this run has the id 'nobody'"),
        ("id,mark\nada,21", "from 0 to 20, not '21'"),
        ("id,deduction\nada,10%", "number of points"),
        ("id,check,mark\nada,gamma,1", "the check 'gamma' is not one of"),
        ("id,mark\nada,1\nada,2", "row 3: ada already has a mark"),
        ("id,marks\nada,1", "the column 'marks'"),
        ("id,mark\nada,1,5", "more cells than the header"),
        ("student,mark\nada,1", "has no header"),
    ],
)
def test_a_doubtful_override_stops_the_run(tmp_path, text, message):
    write(tmp_path, {"ada.py": RIGHT, "o.csv": text})
    with pytest.raises(GraderError, match=message):
        grade(tmp_path / "ada.py", overrides=tmp_path / "o.csv")


def test_one_student_is_regraded_and_overrides_survive(tmp_path):
    write(
        tmp_path,
        {"in/ada.py": WRONG_TAU, "in/bo.py": WRONG_TAU, "o.csv": "id,deduction\nada,1\nbo,2", "sent.py": RIGHT},
    )
    out = tmp_path / "out"
    assert (
        command(
            "grade",
            tmp_path / "in",
            "--out",
            out,
            "--overrides",
            tmp_path / "o.csv",
            "--seed",
            3,
            "--families",
            "negbin",
        )
        == 0
    )
    before = snapshot(out / "reports")
    write(tmp_path, {"in/bo.py": RIGHT})
    assert command("grade", tmp_path / "sent.py", "--out", out, "--only", "ada") == 0
    assert [row[2] for row in rows(out / "gradebook.csv")] == ["score", "9.0", "2.5"]
    assert [str(name) for name, page in snapshot(out / "reports").items() if page != before[name]] == ["ada.html"]
    assert command("grade", tmp_path / "in", "--out", out, "--only", "bo", "--seed", 4) == 2
    assert command("grade", tmp_path / "in", "--out", out) == 0
    assert [row[2:4] for row in rows(out / "gradebook.csv")[1:]] == [["9.0", "10.0"], ["8.0", "10.0"]]
    assert command("grade", tmp_path / "in", "--out", out, "--only", "ada") == 0
    assert command("grade", tmp_path / "in", "--out", out) == 0
    assert rows(out / "gradebook.csv")[1][2] == "3.5"


def test_absent_students_can_be_given_a_mark_or_send_work_later(tmp_path):
    write(tmp_path, {"in/1.py": RIGHT, "in/4.py": "", "r.csv": "id,score\n1,5\n2,\n3,\n4,17", "late.py": WRONG_TAU})
    out = write(tmp_path / "out", {"overrides.csv": "id,mark\n2,18"})
    assert (
        "changes the marks that the roster has there for 1."
        in grade(tmp_path / "in", out, roster=tmp_path / "r.csv").notices[-1]
    )
    grade(tmp_path / "late.py", out, only=["3"])
    assert grade(tmp_path / "in", out).absent == []
    assert [row[1] for row in rows(out / "upload.csv")] == ["score", "20", "18", "14.5", "17"]


def test_a_backup_does_not_beat_the_answer_file(tmp_path):
    work = {"hw/answers.py": RIGHT, "hw/answers_old.py": WRONG_TAU}
    write(
        tmp_path,
        {
            "canvas/doe_101_9001_hw.zip": zipped(work),
            "moodle.zip": zipped({f"Doe_1_assignsubmission_file/{name}": code for name, code in work.items()}),
        },
    )
    assert [student.score for student in grade([tmp_path / "canvas", tmp_path / "moodle.zip"]).students] == [20, 20]
