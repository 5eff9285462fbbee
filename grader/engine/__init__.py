"""One submission in, verdicts and points out.

The `marker` examines each family. `choice` finds the reading, the `views` of the code and the convention that give the
student most. Under each, `sampling` gathers cases, less those that `excuses` finds out of range, and `verdicts` puts
the questions. `symptoms` then says which part to blame, `closure` whether the family is conjugate at all, and `scoring`
what is earned. `facts` are what the code itself shows, and `remarks` are the notes and the reasons for review.
"""
