"""Tells whether a reply says that the work is done.

It knows only English. That matters little, since a turn that changed a file is stamped anyway.
"""

import re

_READ_CHARS = 20_000  # from each end of a reply
_QUOTED = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|“[^“”\n]*”|^>.*?$", re.S | re.M)
_SENTENCE = re.compile(r"[^.!?;\n]{1,400}[.!?;]?")
_ADVERBS = r"(?:(?:now|all|just|also|already|fully|both|finally|successfully|still) )*"
_DONE = r"(?:done|finished|fixed|completed?|implemented|resolved|solved)"
_END = r"(?= ?(?:$|[^\w\s-]|- |(?:now|and|again|already|as)\b))"
_WAYS_TO_CLAIM = (
    # "Done.", "OK, all set", "Fixed the bug"
    rf"^(?:\W|\d|ok|okay|status|yes)*(?:all )?(?:{_DONE}|all (?:set|green))"
    rf"(?:{_END}| (?:the|it|all|both|an?|your|this|that|with)\b)",
    # "Fixed rounding", but not "Fixed point numbers ..."
    r"^\W*(?:fixed|implemented|resolved) (?!(?:point|size|width|length|cost|rate)s?\b)\w",
    # "I have now fixed ..."
    rf"\b(?:i|we)(?:'ve|'m|'re| have| am| are)? {_ADVERBS}{_DONE}(?<!complete)(?![\w-])",
    # "It is done", but not "The size is fixed"
    r"(?<!size)(?<!width)(?<!length)(?<!order)(?<!value)(?<!rate)"
    rf"(?:'s| is| are| been) {_ADVERBS}(?:{_DONE}|all (?:set|green)){_END}",
    # "Task complete"
    rf"\b(?:task|work|fix|implementation) {_DONE}{_END}",
    # "All tests pass", "The suite is green"
    rf"\b(?:tests?|suite|checks|everything|they|all(?: \d+)?)(?:'s| are| is| should)? {_ADVERBS}"
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)"
    rf"(?:{_END}| (?:with(?:out)?|on|after|locally|cleanly|successfully)\b)",
    r"\b\d+ (?:passed|passing)\b",
    r"\b(?:now works|works now|everything works)\b",
)
_CLAIM = re.compile("|".join(_WAYS_TO_CLAIM))
# Earlier in the same clause, these undo a claim: "once the tests pass".
_HEDGE = re.compile(
    r"\b(?:not|no|none|never|nothing|cannot|once|when(?:ever)?|if|until|unless|whether|after"
    r"|before|will|would|only|some|ensure|sure|so that|to (?:make|get|see|check))\b|n't|'ll"
)
_FAILURES = re.compile(r"\b[1-9]\d* (?:tests? )?(?:fail|error)")
_CLAUSE_START = re.compile(r", (?:and|but|so) (?!that)|[:—]|^(?:no|nothing|after)\b[^,]*, (?!when)")
_RECEIPT = re.compile(r"\b(?!(?-i:receipt) \d{12})receipt\W{1,6}([0-9a-f]{12})", re.IGNORECASE)


def claims_done(reply: str) -> bool:
    if len(reply) > 2 * _READ_CHARS:
        reply = f"{reply[:_READ_CHARS]}\n{reply[-_READ_CHARS:]}"
    plain = re.sub(r"[*_]", "", _QUOTED.sub("x", reply).lower().replace("’", "'"))
    return any(map(_is_claim, _SENTENCE.findall(plain)))


def _is_claim(sentence: str) -> bool:
    sentence = " ".join(sentence.split())
    if sentence.endswith("?") or _FAILURES.search(sentence):
        return False
    return any(
        not _HEDGE.search(_CLAUSE_START.split(sentence[: match.start()])[-1])
        for match in _CLAIM.finditer(sentence)
    )


def find_named_receipts(reply: str) -> set[str]:
    """Return the hashes that a reply names in the way that our stamp names a receipt."""
    return {found.lower() for found in _RECEIPT.findall(reply)}
