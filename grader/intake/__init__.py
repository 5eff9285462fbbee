"""From what was handed in to Python source, one student at a time.

`tree` lists folders and zips alike. `classlist` tells each `submission` apart, and `lms` does so for a platform's
download. `reading` and `notebook` turn one student's files into source.
"""
