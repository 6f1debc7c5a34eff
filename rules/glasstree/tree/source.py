"""Where a tree that was not trained here came from, and what its file says of itself."""

from base64 import b64decode
from dataclasses import dataclass, field

from glasstree.errors import Notice

UNCHECKED_CLAIMS = "glasstree has not seen these rows, and cannot check them."


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    """What the source says of the leaf that a rule comes from. glasstree has seen none of those rows."""

    node: str  # as the source calls it. Several rules may come from one leaf, and then share its counts
    rows: float | None = None  # perhaps weighted
    counts: tuple[float, ...] = ()  # by class


@dataclass(frozen=True, slots=True, kw_only=True)
class TreeSource:
    format: str  # such as "PMML 4.3" or "written tree"
    sha256: str | None = None  # of the file
    tool: str | None = None  # that made it, in the file's own words
    file: str | None = field(default=None, repr=False)  # its bytes, in Base64
    claims: tuple[Claim, ...] = ()  # one for each rule, or none
    small_leaves: tuple[int, ...] = ()  # nodes whose answers, it says, come from too few rows for outsiders
    notices: tuple[Notice, ...] = ()  # what importing found. They stand whatever table is attached

    @property
    def content(self) -> bytes:
        return b64decode(self.file or "")

    def rules_by_claim(self) -> dict[Claim, list[int]]:
        """Each count that the source gives, with the numbers of the rules that share it."""
        rules: dict[Claim, list[int]] = {}
        for number, claim in enumerate(self.claims, 1):
            if claim.rows is not None:
                rules.setdefault(claim, []).append(number)
        return rules
