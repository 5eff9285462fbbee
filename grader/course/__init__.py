"""A whole class, from the download to the marks. The students' kit leaves this package out.

`run` has the order of work, and `people` says who is in it. `roster`, `platforms` and `overrides` read the instructor's
`tables`. `judges` work in parallel, each at a `desk`. `files` and `gradebook` make what `output` puts in place.
"""
