import sys

from grader.cli import program

sys.exit(program())
