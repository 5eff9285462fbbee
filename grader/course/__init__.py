"""A whole class, from the download to the marks. The students' kit leaves this package out.

`run` has the order of work. `people` says who is in it, and `roster` and `overrides` read the instructor's `tables`.
`judges` work in parallel, each at a `desk`. `files` and `gradebook` make the output, and `output` puts it in place.
"""
