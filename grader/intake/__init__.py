"""From what was handed in to Python source, one student at a time.

`tree` lists folders and zips alike. `submission` tells the students apart, and `lms` does so for a platform's
download. `reading` and `notebook` turn one student's files into source.
"""
