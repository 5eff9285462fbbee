"""The mistake at the root of a lost check."""

from dataclasses import dataclass, field
from enum import Enum, auto

from grader.source import Location


class Nature(Enum):
    UNANSWERED = auto()  # This is work not done, and so no mistake.
    UNFINISHED = auto()  # The same, in code that another function relies on.
    ABSENT_PACKAGE = auto()
    SKIPPED = auto()  # A statement that it needs did not parse, or did not run.
    UNDEFINED = auto()
    NO_RESULT = auto()  # A helper that it relies on has work in it, but returns nothing.
    RAISES = auto()  # It raises, hangs, or returns something other than its numbers.
    DECLARATION = auto()
    NOT_CONJUGATE = auto()
    SHAPE = auto()  # The prior is not the density that the other functions are written for.
    CONSTANT = auto()
    VALUE = auto()

    @property
    def stops(self) -> bool:
        """Whether a function with such a mistake gives no value."""
        return self.value <= Nature.RAISES.value

    @property
    def is_work_not_done(self) -> bool:
        return self in (Nature.UNANSWERED, Nature.UNFINISHED)


@dataclass(frozen=True)
class Root:
    """Two are the same mistake if they have the same nature and subject, whichever parts show them."""

    nature: Nature
    subject: str  # It is the part, the name, the package or the place.
    part: str = field(compare=False)  # This is blamed. It is a part's name, "domain" or "convention".
    sentence: str = field(default="", compare=False)  # There is one if the cause is known without the answer.
    where: Location | None = field(default=None, compare=False)


Roots = frozenset[Root]


def root_in(part: str, nature: Nature = Nature.VALUE) -> Roots:
    return frozenset([Root(nature, part, part)])
