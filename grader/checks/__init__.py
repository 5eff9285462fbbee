"""The three checks. They know the likelihood and Bayes' rule, and nothing of the answer.

`axis` and `quadrature` integrate, and `fit` spares most of the calls that this would take. With them, `survey` finds
the truth about the student's prior on a batch of cases, and `sample` finds enough cases. `claims` holds the student's
other functions to that truth. `trial` runs the claims under the best convention, `shrink` simplifies a failure, and
`hints` says where to look.
"""
