"""Makes classes of answers, no two alike: each has a meaning of ρ of its own."""

import json
import random
import zipfile
from collections.abc import Callable
from pathlib import Path

KINDS = ("math", "scipy", "wrong")

# Each family's prior has the usual parameters a and b. The other entries are written in them.
_FAMILIES = {
    "negbin": {
        "theta": "p",
        "fixed": ", r",
        "tau": ("r", "x"),
        "h": "math.comb(x + r - 1, x)",
        "k": "math.gamma(a + b) / (math.gamma(a) * math.gamma(b))",
        "kernel": "p ** (a - 1) * (1 - p) ** (b - 1)",
        "pdf": "stats.beta.pdf(p, a, b)",
        "scipy h": "special.comb(x + r - 1, x)",
        "scipy k": "1 / special.beta(a, b)",
    },
    "gamma": {
        "theta": "beta",
        "fixed": ", alpha",
        "tau": ("alpha", "x"),
        "h": "x ** (alpha - 1) / math.gamma(alpha)",
        "k": "b**a / math.gamma(a)",
        "kernel": "beta ** (a - 1) * math.exp(-b * beta)",
        "pdf": "stats.gamma.pdf(beta, a, scale=1 / b)",
        "scipy h": "x ** (alpha - 1) / special.gamma(alpha)",
        "scipy k": "b**a / special.gamma(a)",
    },
}
_FAMILIES["binomial"] = _FAMILIES["negbin"] | {
    "fixed": ", n",
    "tau": ("x", "n - x"),
    "h": "math.comb(n, x)",
    "scipy h": "special.comb(n, x)",
}
_FAMILIES["poisson"] = _FAMILIES["gamma"] | {
    "fixed": "",
    "tau": ("x", "1"),
    "h": "1 / math.factorial(x)",
    "scipy h": "1 / special.factorial(x)",
}
_FAMILIES["normal"] = {
    "theta": "mu",
    "fixed": ", sigma",
    "tau": ("x", "1"),
    "h": "math.exp(-x * x / (2 * sigma**2)) / math.sqrt(2 * math.pi * sigma**2)",
    "k": "math.sqrt(b / (2 * math.pi * sigma**2)) * math.exp(-a * a / (2 * b * sigma**2))",
    "kernel": "math.exp((a * mu - b * mu * mu / 2) / sigma**2)",
    "pdf": "stats.norm.pdf(mu, a / b, sigma / math.sqrt(b))",
    "scipy h": "math.exp(-x * x / (2 * sigma**2)) / math.sqrt(2 * math.pi * sigma**2)",
    "scipy k": "math.sqrt(b / (2 * math.pi * sigma**2)) * math.exp(-a * a / (2 * b * sigma**2))",
}

_TEMPLATE = """
{declared}

def {name}_usual(rho):
    return rho[{i}] + {shift}, rho[{j}]

def {name}_tau(x{fixed}):
    return {tau}

def {name}_h(x{fixed}):
    return {h}

def {name}_k(rho{fixed}):
    a, b = {name}_usual(rho)
    return {k}

def {name}_prior({theta}, rho{fixed}):
    a, b = {name}_usual(rho)
    return {prior}

def {name}_update(rho, x{fixed}):
    return {update}
"""

# Each takes the right code and a number of its own.
_MISTAKES: list[tuple[str, Callable[[str, float], str]]] = [
    ("tau", lambda code, c: f"tuple(t * {1 + c} for t in ({code}))"),
    ("h", lambda code, c: f"{code} * (x + {c})"),
    ("k", lambda code, c: f"1 / ({code})"),
    ("prior", lambda code, c: f"{code} * (a + {c})"),
    ("update", lambda code, c: f"{code} + {c}"),
    ("update", lambda code, c: f"rho if x > {round(1 + 3 * c)} else {code}"),
    ("k", lambda code, c: f"{code} / (b + {c})"),
    ("h", lambda code, c: f"{code} * ({1 + c} if x < 1 else 1)"),
]


def answer(kind: str, number: int, families: tuple[str, ...] = ("negbin", "gamma")) -> str:
    chance = random.Random(f"{kind} {number}")
    faulty = chance.choice(families) if kind == "wrong" else None
    text = f'"""Answer {number}."""\nimport math\n' + "from scipy import special, stats\n" * (kind == "scipy")
    for name in families:
        family = _FAMILIES[name]
        (i, j), shift = chance.sample([0, 1], 2), round(chance.random(), 4)
        domain = [f"({-shift}, math.inf)" if name != "normal" else "(-math.inf, math.inf)", "(0, math.inf)"]
        parts = {
            "tau": f"{family['tau'][i]}, {family['tau'][j]}",
            "h": family["scipy h" if kind == "scipy" else "h"],
            "k": family["scipy k" if kind == "scipy" else "k"],
            "prior": family["pdf"] if kind == "scipy" else f"{name}_k(rho{family['fixed']}) * {family['kernel']}",
            "update": f"rho + {name}_tau(x{family['fixed']})",
        }
        if name == faulty:
            part, mistake = _MISTAKES[number // 3 % len(_MISTAKES)]
            parts[part] = mistake(str(parts[part]), round(chance.uniform(0.1, 1), 3))
        declared = f"{name.upper()}_DOMAIN = [{domain[i]}, {domain[j]}]" if chance.random() < 0.5 else ""
        settings = {"name": name, "i": i, "j": j, "shift": shift, "declared": declared}
        text += _TEMPLATE.format_map({**family, **parts, **settings})
    return text


def write_class(
    folder: Path, size: int, kinds: tuple[str, ...] = KINDS, families: tuple[str, ...] = ("negbin", "gamma")
) -> Path:
    folder.mkdir()
    for n in range(size):
        kind = kinds[n % len(kinds)]
        (folder / f"{kind}{n}.py").write_text(answer(kind, n, families), encoding="utf-8")
    return folder


def as_notebooks(source: Path, folder: Path) -> Path:
    folder.mkdir()
    for path in source.iterdir():
        cells = [
            {"cell_type": "code", "source": cell}
            for cell in ["%matplotlib inline", *path.read_text("utf-8").split("\n\n")]
        ]
        (folder / f"{path.stem}.ipynb").write_text(json.dumps({"cells": cells}))
    return folder


def as_canvas(source: Path, download: Path, roster: Path) -> Path:
    rows = ["Student,ID,SIS Login ID,Section,Take-home (7)", "    Points Possible,,,,10"]
    with zipfile.ZipFile(download, "w", zipfile.ZIP_DEFLATED) as archive:
        for user, path in enumerate(sorted(source.iterdir()), 1000):
            archive.write(path, f"{path.stem}_{user}_{user + 90000}_answers.py")
            rows.append(f"{path.stem},{user},{path.stem},A,")
    roster.write_text("\n".join(rows))
    return download
