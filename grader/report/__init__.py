"""Results as people read them. `story` and `replay` decide what a student is told, and `terminal` shows it.

For the instructor there are also `pages` (HTML, with `working`, `plots`, `colouring` and `overview`)
and `summary` (the terminal).
"""
