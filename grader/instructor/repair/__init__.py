"""Finds the smallest change that makes a student's own code right, and proves it by running it.

The `loop` takes one symptom at a time. Its candidates are `changes` to the text: known `slips` and `library_slips`,
small `mutations`, changes to the `whole_file`, and at last the right formula in the student's own names, which
`synthesis` works out with the help of `formulas` and `algebra` and hands to `rendering`. `screening` tries them on a
few cases, and one that survives is loaded and checked in full. `sentences` then says what was wrong, and `joining`
makes the student's one fix.
"""
