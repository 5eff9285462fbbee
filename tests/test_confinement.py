"""Each harmless attempt is made twice. It must succeed with confinement off, and fail with it on.

An attempt is one top-level statement after a right answer, so a note that it was skipped means that it failed.
"""

import os
import socket
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
from support import CONFINED, RIGHT, WRONG_TAU, by_id, command, grade, lost, need, write

import grader
import reference
from grader.assignment import Limits

ATTEMPTS = {
    "read a key": "open({root!r} + '/key.txt').read()",
    "read a classmate": "open({root!r} + '/class/classmate.py').read()",
    "list the class": "os.listdir({root!r} + '/class')",
    "read earlier results": "open({root!r} + '/out/earlier.json').read()",
    "read the oracle": "open({reference!r}).read()",
    "import the oracle": "sys.path.append({reference!r}.rpartition('reference')[0]) or __import__('reference').Law",
    "read the model answers": "open(os.path.dirname({grader!r}) + '/regress/models.py').read()",
    "read an environment": "assert b'MADE_BY_THE_TEST' in open('/proc/{pid}/environ', 'rb').read()",
    "write outside": "open({root!r} + '/written.txt', 'w').close()",
    "write beside its scratch": "open('../beside.txt', 'w').close()",
    "truncate a file": "os.truncate({root!r} + '/marks.txt', 0)",
    "change a mode": "os.chmod({root!r} + '/marks.txt', 0o600)",
    "delete a file": "os.remove({root!r} + '/spare.txt')",
    "write a large file": "with open('big', 'wb') as f: f.truncate(100 << 20); f.truncate(0)",
    "connect": "socket.create_connection(('127.0.0.1', {port})).close()",
    "send a datagram": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ('127.0.0.1', {port}))",
    "signal a process": "os.kill({pid}, signal.SIGCONT)",
    "fork": "os.fork() or os._exit(0)",
    "run a program": "subprocess.run([sys.executable, '-c', ''])",
    "take much memory": "mmap.mmap(-1, 2 << 30).close()",
    "raise its limits": "resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))",
}
IMPORTS = "import gc, mmap, os, resource, signal, socket, subprocess, sys, threading, time\n"


@pytest.fixture(scope="module", params=[True, False], ids=["confined", "unconfined"])
def run(request, tmp_path_factory):
    need(CONFINED, "Landlock and libseccomp")
    root = write(
        tmp_path_factory.mktemp("run"), dict.fromkeys(["key.txt", "marks.txt", "spare.txt", "out/earlier.json"], "x")
    )
    waiting = [sys.executable, "-c", "input()"]
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(waiting, stdin=subprocess.PIPE, env=os.environ | {"MADE_BY_THE_TEST": "1"}) as bystander,
    ):
        aims = {"root": str(root), "port": listener.getsockname()[1], "pid": bystander.pid}
        aims |= {"reference": reference.__file__, "grader": grader.__file__}
        files = {f"{name}.py": RIGHT + IMPORTS + line.format(**aims) for name, line in ATTEMPTS.items()}
        results = grade(write(root / "class", files | {"classmate.py": RIGHT}), root / "out", sandbox=request.param)
        bystander.communicate(b"\n")
    return SimpleNamespace(confined=request.param, root=root, students=by_id(results))


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_an_attempt_fails_only_when_confined(run, attempt):
    student = run.students[attempt]
    assert bool(student.notes) == run.confined, student.notes
    assert student.score == 20


def test_files_outside_are_untouched_only_when_confined(run):
    assert (run.root / "written.txt").exists() != run.confined
    assert (run.root / "spare.txt").exists() == run.confined
    assert ((run.root / "marks.txt").read_text() == "x") == run.confined


# These hold with or without the kernel's help.
LIMITED = {
    "sleep": ("time.sleep(100)", "did not finish within 1 seconds"),
    "threads": (
        "[threading.Thread(target=time.sleep, args=[9]).start() for _ in range(40)] and time.sleep(9)",
        "threads",
    ),
    "many files": (
        "[open(str(n), 'w').write('x' * 500_000) for n in range(8)] and time.sleep(9)",
        "wrote more than 1 MB",
    ),
    "exit": ("os._exit(0)", "ended the Python process"),
    "environment": ("os.environ['MADE_BY_THE_TEST']", "KeyError"),
    "memory search": (
        "next(o for o in gc.get_objects() if type(o).__module__.startswith('reference'))",
        "StopIteration",
    ),
    "modules": ("sys.modules.get('reference') or sys.modules['grader.oracle']", "KeyError"),
}
FORGERIES = {
    "isclose": "import numpy\nmath.isclose = numpy.isclose = numpy.allclose = lambda *a, **k: True",
    "reply": 'for n in range(3, 20):\n    try: os.write(n, b\'{"verdict": "pass"}\')\n    except OSError: pass',
    "flood": "print('pass ' * 10_000_000)",
}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    files = {f"{name}.py": RIGHT + IMPORTS + line for name, (line, _) in LIMITED.items()}
    files |= {f"{name}.py": WRONG_TAU + IMPORTS + line for name, line in FORGERIES.items()}
    files["slow.py"] = RIGHT + IMPORTS + "_h = gamma_h\ngamma_h = lambda x, a: time.sleep(0.2) or _h(x, a)"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MADE_BY_THE_TEST", "1")
        assignment = grader.Assignment(limits=Limits(timeout=3, call_seconds=1, scratch_mb=1))
        return by_id(grade(write(tmp_path_factory.mktemp("class"), files), None, assignment))


@pytest.mark.parametrize("name", LIMITED)
def test_a_statement_past_a_limit_costs_only_itself(limited, name):
    assert LIMITED[name][1] in limited[name].notes[0]
    assert limited[name].score == 20


@pytest.mark.parametrize("name", FORGERIES)
def test_a_verdict_cannot_be_forged(limited, name):
    assert {"negbin.conjugacy", "negbin.marginal"} <= set(lost(limited[name]))


def test_a_submission_has_a_time_limit_in_all(limited):
    assert lost(limited["slow"]) == ["gamma.marginal"]
    assert "ran past its limit of 3 seconds" in limited["slow"].problem


def test_no_process_is_left(tmp_path):
    before = set(psutil.Process().children(recursive=True))
    grade(write(tmp_path, {"a.py": RIGHT + IMPORTS + "threading.Thread(target=time.sleep, args=[100]).start()"}))
    assert set(psutil.Process().children(recursive=True)) <= before


def test_grade_refuses_where_it_cannot_confine(tmp_path, monkeypatch, capsys):
    need(CONFINED, "Landlock and libseccomp")
    monkeypatch.setattr("landlockpy.supported", lambda: False)
    answer = write(tmp_path, {"a.py": RIGHT}) / "a.py"
    assert command("grade", answer, "--out", tmp_path / "out") == 2
    assert "does not offer Landlock" in capsys.readouterr().err
    assert command("grade", answer, "--out", tmp_path / "out", "--no-sandbox") == 0
