"""Answers that are typed as mathematics, in LaTeX or plainly. A formula is data, and is never run as code.

`slots` finds the labelled places in a document. A formula becomes `tokens`, is respelt by `notations` and `quantiles`,
and passes through `statements`, `words` and `grammar` to come out as `terms`. `reading` takes one slot through those
steps, with the `vocabulary` of the family's `symbols` and of the student's own `definitions`. `family` reads one
family's slots together, `evaluation` works a term out on arrays, and `session` answers the grader's calls as a worker
would. `printing` shows how a formula was read.
"""
