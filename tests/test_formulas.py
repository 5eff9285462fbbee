"""Typed mathematics is read whole or not at all, and earns the marks that the same functions would."""

import json
import math
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CHAPTER, DATA, RIGHT, SAMPLES, by_id, grade, lost, mismatches, need, notebook, python, write

from grader import Assignment, check
from grader.answer.parts import MARGINAL, PRIOR, UPDATE
from grader.formulas import printing
from grader.formulas.evaluation import Scope, plain
from grader.formulas.family import Family
from grader.formulas.grammar import parsed
from grader.formulas.reading import Reader, with_laws_settled
from grader.formulas.slots import Slot
from grader.formulas.terms import Term, UnreadableError
from grader.formulas.tokens import Macro, tokens_of
from grader.formulas.vocabulary import Vocabulary
from grader.likelihood.built_in import NEGBIN
from grader.source import Source

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
VALUES = {"a": 1.5, "b": 2.25, "x": 3.0, "alpha": 0.7, "mu_0": 1.2}
FORMULAS = (SAMPLES / "right_formulas.md").read_text(encoding="utf-8")


def term_of(text, **macros):
    tokens = tokens_of(text, {f"\\{name}": macro for name, macro in macros.items()})
    return with_laws_settled(parsed(tokens, Vocabulary(VALUES)), False)


def value(text, **macros):
    return float(plain(Scope({name: np.float64(each) for name, each in VALUES.items()}).value(term_of(text, **macros))))


# Each expression is its value, and then its spellings in LaTeX, plain text and Unicode.
LEAVES = [
    (1.5, "a", "a", "a"),
    (2.25, "b", "b", "b"),
    (0.7, r"\alpha ", "alpha", "α"),
    (1.2, r"\mu_{0}", "mu0", "μ₀"),
    (2, "2", "2", "2"),
]
UNARY = [
    (math.sqrt, r"\sqrt{%s}", "sqrt(%s)", "√(%s)"),
    (lambda u: math.exp(-u), r"e^{-\left(%s\right)}", "exp(-(%s))", "exp[−(%s)]"),
    (lambda u: math.log(2 + u), r"\ln\bigl(2+%s\bigr)", "log(2 + %s)", "ln(2 + %s)"),
    (lambda u: u**2, "{(%s)}^2", "(%s)**2", "(%s)²"),
    (lambda u: math.gamma(1 + 1 / (1 + u)), r"\Gamma(1+\tfrac1{1+%s})", "Gamma(1 + 1/(1 + %s))", "Γ(1 + (1 + %s)⁻¹)"),
]
BINARY = [
    (lambda u, v: u + v, "%s + %s", "%s+%s", "%s + %s"),
    (lambda u, v: u * v, r"(%s)\,[%s]", "(%s) * (%s)", "(%s)·(%s)"),
    (lambda u, v: u / (1 + v), r"\frac{%s}{1+%s}", "((%s) / (1 + %s))", "[(%s) ÷ (1 + %s)]"),
    (lambda u, v: u ** (1 / (1 + v)), r"\left\{%s\right\}^{1 \over 1+%s}", "(%s)^(1/(1+%s))", "(%s)^{1/(1+%s)}"),
]


def combined(form, *parts):
    return form[0](*(part[0] for part in parts)), *(form[n] % tuple(part[n] for part in parts) for n in (1, 2, 3))


EXPRESSIONS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        st.builds(combined, st.sampled_from(UNARY), inner) | st.builds(combined, st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=6,
)


@given(EXPRESSIONS)
def test_every_notation_reads_back_the_same_value(expression):
    true, *spellings = expression
    term = term_of(spellings[0])
    for text in (*spellings, printing.plain(term), printing.latex(term)):
        assert value(text) == pytest.approx(true, 1e-9, 1e-300), text


PIECES = r"""a b x p r 1 2.5 + - * / ^ _ ! ' ( ) [ ] { } \{ \} , = < | & \\ \frac \binom
\sqrt \sum \prod \ln exp Gamma B \Beta N t
\left \right . \text \bar \in \dots \begin{cases} \end{cases}
\begin{pmatrix} \end{pmatrix} \over where for I \quad ρ ² ₁ x_i max
\m \loop #1 % $ \ k( tau( c( e \pi ; \underbrace \color x̄ (a,b) {a} Beta(a,b) \rho
g(u)= g( is \prod_{j=0}^{x} j a_j qgamma( z_ \vee \sqrt[ (a)_ a_n= F^{-1}_ \chi^2_ beta.ppf( the cdf"""


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES.split()) | st.characters(), max_size=14), st.sampled_from(["", " "]))
def test_any_text_is_read_or_refused(pieces, joint):
    text, source = joint.join(pieces), Source("a.md", "")
    macros = {r"\m": Macro(1, "#1#1"), r"\loop": Macro(0, r"\loop\loop")}
    for names in (["prior"], ["update"], ["marginal"], ["parameters"]):
        texts = {"parameters": "a, b", "prior": "p^a", "update": "(a, b)"} | dict.fromkeys(names, text)
        slots = {name: Slot("negbin", name, each, source, 0) for name, each in texts.items()}
        for term in Family(NEGBIN, [PRIOR, UPDATE, MARGINAL], slots, macros).readings[0].values():
            assert printing.plain(term) + printing.latex(term) if isinstance(term, Term) else term.message


@pytest.mark.parametrize(
    ("text", "true"),
    [
        ("b(a+1)", 5.625),
        (r"\frac12 ab^2x", 0.5 * 1.5 * 2.25**2 * 3),
        ("x^a-1", 3**1.5 - 1),
        (r"\mu^2_0", 1.44),
        (r"{x+1 \choose 2}", 6),
        (r"\frac{\Gamma(400)}{\Gamma(399)}", 399),
        (r"\ln^2 (x) \cdot -2", -2 * math.log(3) ** 2),
        (r"\mathbb{1}\{x > b\} + I_{(0, b)}(x) + 2 \cdot 1_{a \le b}", 3),
        (r"\begin{cases} a & \text{if } x < b \\ b & \text{otherwise} \end{cases}", 2.25),
        ("1/2a", 1 / 3),
        ("(x + 1 choose 2)", 6),
        ("dbeta(alpha, 2, 1)", 1.4),
    ],
)
def test_notation(text, true):
    assert value(text) == pytest.approx(true)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a + q", "the symbol q is not known. Those that are known here are a, b, x, α and μ_0"),
        ("(a + b", "never closed"),
        ("a +", "missing"),
        ("e^-ab", "where this exponent ends"),
        ("a^b^x", "needs brackets"),
        ("x[1]", "subscript"),
        ("2 3", "no sign between"),
        ("__import__('os')", "cannot stand here|not known|no meaning"),
        pytest.param("(" * 70 + "a" + ")" * 70, "deep", id="deep"),
        pytest.param(r"\sqrt" * 300 + "a", "deep|missing|cannot", id="roots"),
        pytest.param("a+" * 3000, "longer than", id="long"),
        (r"\loop", "never ends"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(text, words):
    with pytest.raises(UnreadableError, match=words):
        term_of(text, loop=Macro(0, r"a\loop"))


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    out = tmp_path_factory.mktemp("formulas")
    return by_id(grade(DATA / "formulas" / "answers", out)), out


def test_the_formulas_have_their_marks_and_fixes_in_their_own_notation(graded):
    students, out = graded
    assert mismatches("formulas", students) == []
    assert students["lost_bracket"].fix[0].new[0].endswith(r"(\lambda+x)^{s + \alpha}}")
    assert students["short_power"].fix[0].new[0].endswith("(b+x)^(a + alpha)")
    report = (out / "reports" / "adds_one.html").read_text(encoding="utf-8")
    assert 'mathcolor="#d22"' in report and "(p^(a − 1))" in report


def marked(tmp_path, text, assignment=None, name="a.md"):
    return check(write(tmp_path, {name: text}) / name, assignment)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Gamma}(s, t)", "Gamma}(s, 1/t)"),
        (r"\frac{t^s}{\Gamma(s)}", r"t^s/\Gamma(s)"),
        ("$(a + r, b + x)$", "$b_1 = b + x$ and $a_1 = a + r$"),
        ("$(a + r, b + x)$", r"\[\begin{pmatrix} a + nr \\ b + \sum_{i=1}^n x_i \end{pmatrix}\]"),
        ("$(a + r, b + x)$", "Bayes' rule gives\n\n$$p \\mid x, r \\sim \\text{Beta}(a + r, b + x).$$"),
        ("$a, b$", r"$\rho = (a, b)$, $a > 0$, $b \in (0, \infty)$"),
        ("B(a+r, b+x)}{B(a,b)}$", r"B(c, d)}{B(a,b)}, \quad x = 0, 1, \dots$ where $c = a + r$, $d = b + x$"),
        ("B(a+r, b+x)}{B(a,b)}$", r"B(a+r, b+x)}{B(a,b)}$, for $x = r - r, r - r + 1, \ldots$"),
        ("$a, b$", "$a$ (successes), $b$ (prior failures)"),
        ("$a, b$", "a (successes) and b (failures)"),
        ("$(a + r, b + x)$", "\n    (a + r,\n     b + x)"),
        ("$(a + r, b + x)$", "a += r; b += x"),
        ("$(a + r, b + x)$", "`b <- b + x; a <- a + r`"),
        ("$(a + r, b + x)$", "$a$ becomes $a + r$ and $b$ becomes $b + x$."),
        ("$(a + r, b + x)$", "new a = a + r, new b = b + x"),
        ("$(a + r, b + x)$", r"$`{a}' = a + r, \underline{b} = \underline{b + x}`$"),
        ("$(a + r, b + x)$", r"$(a, b)$ = $\P(a + r, b + x)$ \let\P\displaystyle"),
        ("parameters: $a, b$", "parameters：a b\nnegbin convention: Failures, before the last success"),
        (r"\binom{x+r-1}{x}", r"\begin{pmatrix} x+r-1 \\ x \end{pmatrix}"),
        ("negbin prior: $", "**`negbin prior:`** $"),
        ("negbin prior: $", r"$\text{negbin prior:}$ $"),
        ("negbin prior: $", r"$\textbf{negbin prior: } "),
        ("negbin update: $(a + r, b + x)$", "`negbin update: (a + r, b + x)`"),
        ("negbin prior: $", "1. **Negative Binomial prior**: $"),
        (r"$\frac{p^{a-1}(1-p)^{b-1}}{B(a,b)}$", r"`p^(a-1) \q{p}^(b-1) / beta(a, b)` \def\q#1{(1-#1)}"),
    ],
)
def test_other_ways_to_write_it_earn_full_marks(tmp_path, old, new):
    assert old in FORMULAS
    student = marked(tmp_path, FORMULAS.replace(old, new))
    assert (student.score, student.review) == (20, [])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (r"\frac{B(a+r, b+x)}{B(a,b)}", r"\frac{B(a,b)}{B(a+r, b+x)}"),
        (r"\binom{r + x - 1}{x}", r"\binom{x+r}{x}"),
        (r"\binom{x + r - 1}{x}", r"\binom{x+r}{r+1}"),
    ],
)
def test_a_fix_changes_only_the_wrong_factor(tmp_path, right, wrong):
    old = right if right in FORMULAS else r"\binom{x+r-1}{x}"
    (edit,) = marked(tmp_path, FORMULAS.replace(old, wrong)).fix
    assert edit.new[0] == edit.old[0].replace(wrong, right)


@pytest.mark.parametrize("name", ["a.qmd", "a.Rmd"])
def test_a_document_with_no_code_is_not_run(tmp_path, name):
    student = marked(tmp_path, FORMULAS, name=name)
    assert (student.score, [each.language for each in student.sources]) == (20, ["formulas"])


def test_missing_braces_are_named_and_mended(tmp_path):
    student = marked(tmp_path, FORMULAS.replace(r"x^{\alpha-1}", r"x^\alpha-1"))
    assert "lacks its braces" in student.mistakes[0].sentence and r"x^{\alpha-1}" in student.fix[0].new[0]
    assert "only the first symbol is raised" in student.readings[-1].hint


def test_an_unreadable_formula_is_an_error_that_shows_the_place_and_goes_to_review(tmp_path):
    student = marked(tmp_path, FORMULAS.replace("B(a+r, b+x)", "B(a+r, b+z)"))
    assert [(each.name, each.verdict) for each in student.checks if each.verdict != "pass"] == [
        ("negbin.marginal", "error")
    ]
    assert "cannot be read at `z`" in student.review[0] and student.checks[2].where.line == 11


def test_a_formula_that_is_left_out_is_named_by_its_label(tmp_path):
    student = marked(tmp_path, FORMULAS.replace("negbin marginal", "to do"))
    assert student.checks[2].message == "negbin marginal is not answered."
    student = marked(tmp_path, FORMULAS.replace("negbin ", "to do "))
    assert student.checks[0].message == "negbin prior is not answered."


def test_a_law_is_not_shown_as_the_function_of_its_name():
    term = with_laws_settled(parsed(tokens_of("Beta(a, b)", {}), Vocabulary(VALUES)), True)
    assert printing.latex(term).startswith(r"\mathrm{Beta}")


def test_prose_never_overrides_code_and_formulas_fill_what_code_leaves(tmp_path):
    prose = "negbin prior: $p^a$\nnegbin marginal: see the code\nnegbin convention: trials\ngamma update: as above"
    student = check(write(tmp_path / "one", {"a.py": RIGHT, "notes.md": prose}))
    assert (student.score, student.review) == (20, [])
    book = notebook(RIGHT[: RIGHT.index("def gamma_")].replace("GAMMA_DOMAIN", "unused")).replace(
        "[{", '[{"cell_type": "markdown", "source": TEXT}, {', 1
    )
    assert marked(tmp_path, book.replace("TEXT", json.dumps(FORMULAS)), name="a.ipynb").score == 20
    assert marked(tmp_path, FORMULAS, Assignment(languages=("python",))).score == 0


def test_every_question_in_mathematics(tmp_path):
    text = r"""
poisson parameters: $a, b$
poisson prior: $\text{Ga}(a, b)$
poisson update: $(a + x, b + 1)$
poisson marginal: $\text{NB}(a, b)$
poisson batch update: $a_n = a + n\bar{x},\ b_n = b + n$
poisson posterior mean: $a_n / b_n$
poisson credible interval: (qgamma((1 - level)/2, a_n, b_n), qgamma((1 + level)/2, a_n, b_n))
poisson predictive: $\binom{x + a_n - 1}{x} \left(\frac{b_n}{b_n + 1}\right)^{a_n} (b_n + 1)^{-x}$
uniform parameters: $a, b$
uniform prior: $\frac{a b^a}{\theta^{a+1}}$ for $\theta \ge b$
uniform update: $(a + 1, \max(b, x))$
uniform batch update: $(a + n, \max\{b, x_1, \ldots, x_n\})$
normal parameters: $m \in \mathbb{R}, s^2 > 0$
normal prior: $N(m, s^2)$
normal update: $s_1^2 = (1/s^2 + 1/\sigma^2)^{-1}, \quad m_1 = s_1^2 (m/s^2 + x/\sigma^2)$
normal marginal: $\mathcal{N}(m, s^2 + \sigma^2)$
multinomial parameters: $a_1, a_2, a_3$
multinomial prior: $\Gamma(\sum_{j=1}^3 a_j) \prod_{j=1}^3 \frac{p_j^{a_j - 1}}{\Gamma(a_j)}$
multinomial update: $\rho + x$
"""
    student = marked(tmp_path, text, CHAPTER.revised(families=["poisson", "uniform", "normal", "multinomial"]))
    assert {each.verdict for each in student.checks} == {"pass", "missing"}, student.review
    assert sum(each.verdict == "pass" for each in student.checks) == 15 and "(size, rate)" in " ".join(student.notes)


def test_problems_and_stated_priors_in_mathematics(tmp_path):
    text = "lakes mean: $46/286$\nlakes interval: [12.7%, 0.198]\ncalls posterior: $Gamma(15, 9)$\ntuning more: **b**\n"
    student = marked(tmp_path, text + "calls mode: $14/q$", Assignment.load(DATA / "problems" / "assignment.toml"))
    assert student.score == 5 and "the symbol q is not known" in student.review[0]
    for interval in (r"$0.1622 \pm 0.0356$", "0.1622 +/- 0.0356"):
        student = marked(
            tmp_path, f"lakes interval: {interval}", Assignment.load(DATA / "problems" / "assignment.toml")
        )
        assert student.score == 1
    text = r"poisson spread: $\frac{a + \sum x_i}{(b + n)^2}$"
    assert "poisson.spread" not in lost(marked(tmp_path, text, Assignment.load(DATA / "stated" / "assignment.toml")))


def test_the_starters_take_answers_and_the_latex_compiles(kit, tmp_path):
    for name in ("answers.md", "answers.tex", "answers.ipynb", "answers.Rmd"):
        blank = (kit / name).read_text(encoding="utf-8")
        filled = blank
        for answer in ("a, b", "Beta(a, b)", "(a + r, b + x)"):
            filled = filled.replace("$ $", f"${answer}$", 1)
        write(tmp_path, {name: filled})
        said = python("-m", "grader", "check", tmp_path / name, cwd=kit).stdout
        assert "7 / 20" in said and "Beta(a, b)" in said, said
    compiler = need(shutil.which("pdflatex"), "LaTeX")
    subprocess.run([compiler, "-halt-on-error", "answers.tex"], cwd=tmp_path, check=True, capture_output=True)


POISSON = {
    "parameters": "$a, b$",
    "prior": r"$\frac{b^a}{\Gamma(a)} \lambda^{a-1} e^{-b\lambda}$",
    "update": "$(a + x, b + 1)$",
    "marginal": r"$\binom{x+a-1}{x} \frac{b^a}{(b+1)^{a+x}}$",
    "batch update": r"$a_n = a + \sum_i x_i,\ b_n = b + n$",
    "mean": "$a_n / b_n$",
    "interval": "(qgamma((1 - level)/2, a_n, b_n), qgamma((1 + level)/2, a_n, b_n))",
    "predictive": r"$\binom{x+a_n-1}{x} \frac{b_n^{a_n}}{(b_n+1)^{a_n+x}}$",
}
MULTINOMIAL = {
    "parameters": r"$\alpha_1, \alpha_2, \alpha_3$",
    "prior": r"$\mathrm{Dir}(\alpha)$",
    "update": r"$\alpha + x$",
    "marginal": r"$\binom{n}{x_1, x_2, x_3} \frac{\prod_{j=1}^3 (\alpha_j)_{x_j}}{(A)_n}$"
    r" with $A = \sum_{j=1}^3 \alpha_j$",
    "batch update": r"$\alpha^* = \alpha + m \bar{x}$",
    "mean": r"$\alpha^* / (A + mn)$",
    "predictive": r"$\frac{n!}{(A + mn)_n} \prod_{k=1}^3 \frac{(\alpha_k^*)_{x_k}}{x_k!}$",
}


def with_slots(tmp_path, family, changes):
    slots = {"poisson": POISSON, "multinomial": MULTINOMIAL}[family] | changes
    text = "\n\n".join(f"{family} {label}: {answer}" for label, answer in slots.items())
    return marked(tmp_path, text, CHAPTER.revised(families=[family]))


@pytest.mark.parametrize(
    "changes",
    [
        {"prior": r"$\frac{T^a}{\Gamma(a)} \lambda^{a-1} (1/e^\lambda)^T$ where $T = b$"},
        {"prior": "b^rho_1 * lambda^(a - 1) * Exp[-b lambda] / Gamma[a]  # the usual one"},
        {"update": r"$\mathsf{Gamma}(\lambda \mid a + x, b + 1)$"},
        {"update": r"$\langle a + (x \vee 0), b + 1 \rangle$"},
        {"update": "a1 = a + x\n    b1 = b + 1"},
        {"update": r"\begin{alignat*}{2} b' &= b + 1 & a' &= a + x b' / (b + 1) \end{alignat*}"},
        {"marginal": r"$\frac{b^a}{x! N^{a+x}} \prod_{j=0}^{x-1} (a + j)$, where the new rate is $N \equiv b + 1$"},
        {"marginal": r"$$\frac{(a)_x}{x!} q^x (1-q)^a$$" "\n\n" r"Here $q = 1/(b+1) \text{ is the chance}$."},
        {
            "marginal": r"$g(a, b)$ where $g(u, w) = \binom{x+u-1}{x} \frac{w^u}{(w+1)^{u+x}}$",
            "predictive": "$g(a_n, b_n)$",
        },
        {"marginal": r"$\begin{cases} (b/(b+1))^a, & x = 0 \\ NB(a, b). & x > 0 \end{cases}$"},
        {"batch update": r"$(a_n, b_n) = (a, b) + \sum_{1 \le i \le n} (x_i, 1)$"},
        {"batch update": "(a_n, b_n), where\n  S0n = sum(x)\n  a_n = a + S0n\n  b_n = b + n"},
        {"batch update": r"$a^+ = a + n\bar x$, \ $b^+ = b + n$ where $a_n = a^+$ and $b_n = b^+$"},
        {"mean": r"$w = a_n / b_n$", "interval": r"$\mathrm{qchisq}(\frac{1 \pm \text{level}}{2}, 2 w b_n) / (2 b_n)$"},
        {"interval": "qgamma(c(1 - level, 1 + level) / 2, shape = a_n, scale = 1 / b_n)"},
        {"mean": r"$(a + \sum_{i=1}^n \pi x_i / \pi) / b_n$"},
        {
            "parameters": "a, b (both > 0)",
            "prior": "lambda ~ Gamma(shape a, rate b)",
            "update": "posterior is Gamma(a + x, b + 1)",
        },
        {
            "parameters": r"$(a, b) \in \,]0, \infty[^2$",
            "prior": r"$Ga(a, b) \1_{\mathbb{R}_+}(\lambda)$ \def\1{\mathbb{1}}",
        },
        {
            "prior": "gamma.pdf(lambda, a, scale = 1/b) if lambda > 0, else 0",
            "marginal": "stats.nbinom.pmf(x, a, b/(b + 1))",
        },
        {"interval": "(gamma.ppf((1 - level)/2, a_n, scale=1/b_n), gammaincinv(a_n, (1 + level)/2) / b_n)"},
        {"interval": r"$[\chi^2_{2a_n, (1+level)/2} / (2b_n), \chi^2_{2a_n}((1-level)/2) / (2b_n)]$"},
        {"interval": r"$F^{-1}_{Ga(a_n, 1/b_n)}(\frac{1 \pm level}{2})$"},
        {"interval": r"$G^{-1}(\frac{1 \pm level}{2}) \text{ where } G \text{ is the cdf of } Gamma(a_n, b_n)$"},
        {"mean": r"$a_n / b_n \cdot \mathrm{erf}^{-1}(\mathrm{erf}(1)) \cdot I^{-1}_{1/4}(2, 1) / I_{1/2}(1, 1)$"},
        {"marginal": r"$\binom{x+a-1}{x} \frac{b^a}{(b+1)^a} \prod_{i=1}^{x} \frac{1}{b+1}$"},
        {"update": "$(b', a') = (b + 1, a + x)$ and with no data $\\rho' = (a, b)$"},
        {"batch update": "(b_n = b + n, a_n = a + n (xbar))"},
        {"mean": r"$a_n / b_n + z_{a / (a + b)} + z_{b / (a + b)}$"},
        {
            "batch update": r"$a_n = a + S, b_n = b + n$ where $S = \sum x_i$",
            "mean": r"$a_n / b_n$ where $S = n \bar x$",
        },
        {"mean": r"$\sqrt[3]{a_n^3} / b_n$"},
    ],
)
def test_what_students_define_and_how_they_lay_it_out(tmp_path, changes):
    student = with_slots(tmp_path, "poisson", changes)
    assert (lost(student), student.review) == ([], [])


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"update": r"$\alpha_k' = \alpha_k + x_k, \quad k = 1, 2, 3$"},
        {"batch update": r"$\alpha_j^* = \alpha_j + \sum_i x_{ij}$"},
    ],
)
def test_vectors_and_their_components(tmp_path, changes):
    student = with_slots(tmp_path, "multinomial", changes)
    assert (lost(student), student.review) == ([], [])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"marginal": r"$\frac{a^{(x)} b^a}{x! (b+1)^{a+x}}$ where $a^{(x)} = a (a+1) \cdots$"}, "was not taken in"),
        ({"mean": "$(a + N) / b_n$"}, "N is not defined, and was taken as the size of the sample"),
        ({"marginal": r"$\prod_{j=1}^x \sum_{k=1}^j (a + k)$"}, "one sum or product inside another"),
        ({"marginal": " + ".join([r"\sum_{j=0}^x j"] * 9)}, "more than 8 sums"),
        ({"prior": r"$\sum_{j=0}^{9^9} \lambda^j$"}, "too many terms"),
        ({"mean": f"{'f(' * 10}a{')' * 10} where f(u) = u+u+u+u+u+u+u+u"}, "grows too long"),
        (
            {
                "marginal": r"$\binom{x+a-1}{x} p^a q^x$ where $p = b/(b+1)$, $q = 1 - p$",
                "predictive": r"$\binom{x+a_n-1}{x} p^{a_n} q^x$ where $p = b_n/(b_n+1)$",
            },
            "the symbol q is not known",
        ),
        ({"update": "$a + x$"}, "has 1 numbers in place of 2"),
        ({"update": "$c = a + x, d = b + 1$", "predictive": "$NB(c, d)$"}, "the symbol c is not known"),
    ],
)
def test_no_mark_is_lost_in_silence_to_a_doubtful_reading(tmp_path, changes, words):
    assert words in " ".join(with_slots(tmp_path, "poisson", changes).review)


@pytest.mark.parametrize("law", ["nbinom.pmf(x, a, {})", "dnbinom(x, a, {})", "NB(a, {})"])
def test_only_a_texts_law_has_several_readings(tmp_path, law):
    student = with_slots(tmp_path, "poisson", {"marginal": law.format("1 / (b + 1)")})
    assert lost(student) == ([] if law.startswith("NB") else ["poisson.marginal"])


@pytest.mark.parametrize(
    "text",
    [
        r"C_{x+1}^{x} + 2",
        r"{}^{x+1}C_{2}",
        "(x + 1)C(2)",
        "((𝑥+1)¦2)",
        "Binomial[x + 1, 2]",
        "COMBIN(x + 1, 2)",
        r"\binom{-x}{2}",
        r"-\binom{-x}{3} - 4",
        r"x^{\overline{2}} / 2",
        r"\qty(x + x) \square",
        "np.exp(scipy.special.gammaln(x + 1))",
        "2.*x.^2./x",
        "pow(x, 2) − 〖x〗^1",
        "x<sup>2</sup> − *x*",
        "exp\u2061(ln(12)) ∕ 2",
        r"6 \cdot 1_{]0, 4[}(x) \cdot I_{\{0, 1, \ldots\}}(x)",
        r"\twice xx",
    ],
)
def test_notations_of_other_texts_and_programs(text):
    tokens = tokens_of(text, {r"\twice": Macro(2, "(#1 + #2)")})
    term = with_laws_settled(Reader(tokens, lambda *_: Vocabulary(VALUES)).number([]), False)
    assert plain(Scope({"x": np.float64(3)}).value(term)) == pytest.approx(6)
