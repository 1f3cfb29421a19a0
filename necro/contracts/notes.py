"""Things worth saying that change no verdict. report/ has the words for each."""

from dataclasses import dataclass
from enum import Enum, auto

from .changes import Change


class Topic(Enum):
    TRUSTED_OWN_LOCK = auto()
    NO_LOCK_AT_REF = auto()
    LOCK_DIFFERS_FROM_REF = auto()
    LINE_ENDINGS = auto()
    ABSENT_HERE = auto()
    PRIVATE_FILE_DIFFERS = auto()
    NOTHING_RUN = auto()
    RECEIPT_NOT_A_PASS = auto()
    FROZEN_AGAIN = auto()
    PLAIN = auto()  # the subject is already a sentence, such as an error's


@dataclass(frozen=True)
class Note:
    topic: Topic
    subjects: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()


def plain(sentence: object) -> Note:
    return Note(Topic.PLAIN, (str(sentence),))
