"""A whole class, from the download to the marks. The students' kit leaves this package out.

`run` has the order of work. `judges` marks in parallel. `roster` and `overrides` read the instructor's `tables`,
and `gradebook` writes one. `output` puts the files in place.
"""
