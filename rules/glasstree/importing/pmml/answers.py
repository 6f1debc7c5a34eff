"""What a PMML node answers, and what it claims of its rows."""

import math
from collections.abc import Callable
from xml.etree.ElementTree import Element

from glasstree.errors import InputError
from glasstree.importing.pmml.document import chosen, malformed, needed, number, number_at, shown, unsupported
from glasstree.importing.pmml.inputs import plain_numbers
from glasstree.importing.pmml.terms import NUMERIC, as_float32, constant
from glasstree.importing.predicates import Ending
from glasstree.limits import Limits
from glasstree.tree import Answer
from glasstree.tree.building import answer_fault, differ_by_case
from glasstree.tree.schema import Level, Target, fold
from glasstree.tree.source import Claim

_ROUNDINGS: dict[str, Callable[[float], float]] = {
    "": float,
    "round": lambda value: math.floor(value + 0.5),
    "ceiling": math.ceil,
    "floor": math.floor,
}
# RapidMiner lists it among the values of every target.
_NO_CLASS = "MISSING_VALUE"


class Answers:
    def __init__(self, root: Element, model: Element, own: Target | None, limits: Limits) -> None:
        mining = model.iterfind("MiningSchema/MiningField")
        names = [needed(each, "name") for each in mining if each.get("usageType") in ("target", "predicted")]
        if len(names) > 1:
            raise unsupported("several targets")
        name = names[0] if names else "prediction"
        fields = [each for each in root.iterfind("DataDictionary/DataField") if each.get("name") == name]
        data = fields[0] if fields else Element("DataField")
        self.has_improper_shares = False
        self._kind = data.get("dataType", "string")
        self._is_single = (
            chosen(model, "mathContext", model.get("x-mathContext", "double"), "double", "float") == "float"
        )
        self._scaling = next(model.iterfind("Targets/Target"), Element("Target"))
        self._classes: dict[str, Level] = {}
        if chosen(model, "functionName", "classification", "regression") == "classification":
            listed = [
                needed(each, "value") for each in data.iterfind("Value") if each.get("property", "valid") == "valid"
            ]
            texts = [text for text in listed if text != _NO_CLASS]
            texts += [each.attrib["score"] for each in model.iter("Node") if "score" in each.attrib]
            texts += [needed(each, "value") for each in model.iter("ScoreDistribution")]
            self._classes = self._levels(list(dict.fromkeys(texts)), own)
        classes = own.classes if own else tuple(sorted(set(self._classes.values())))
        limits.check_tree(classes=len(classes))
        label = data.get("displayName") if data.get("displayName") != name else None
        self.target = own or Target(name=name, label=label, classes=classes, keeps_case=differ_by_case(classes))

    def of(self, node: Element, name: str) -> Ending | None:
        score, rows = node.get("score"), number_at(node, "recordCount", 0.0)
        if not self._classes:
            return None if score is None else Ending(Answer(self._number(score)), Claim(node=name, rows=rows or None))
        stated = {self._classes[each.attrib["value"]]: each for each in node.iterfind("ScoreDistribution")}
        counts = {level: number_at(each, "recordCount", 0.0) for level, each in stated.items()}
        total = sum(counts.values())
        if any("probability" in each.attrib for each in stated.values()):
            shares = {level: number(needed(each, "probability")) for level, each in stated.items()}
        else:
            shares = {level: count / total for level, count in counts.items()} if total > 0 else {}
        winners = [level for level, share in shares.items() if share == max(shares.values())]
        if score is None and len(winners) != 1:  # evaluators break a tie in different ways
            return None
        prediction = winners[0] if score is None else self._classes[score]
        if shares and answer_fault(self.target, prediction, [shares.get(level, 0.0) for level in self.target.classes]):
            shares, self.has_improper_shares = {}, True
        # With no count of its own, a node whose counts add up to 1 gives shares.
        rows = rows or (total if 1 + 1e-6 < total < math.inf else 0.0)
        by_class = tuple(counts.get(level, 0.0) for level in self.target.classes) if rows and total else ()
        return Ending(Answer(prediction, shares), Claim(node=name, rows=rows or None, counts=by_class))

    def _levels(self, texts: list[str], own: Target | None) -> dict[str, Level]:
        if not texts:
            raise malformed("it names no class")
        if self._kind in NUMERIC:
            return {text: plain_numbers([number(text)])[0] for text in texts}
        if self._kind == "boolean" or (own and own.classes and isinstance(own.classes[0], bool)):
            return {text: constant(text, "boolean") for text in texts}
        levels: dict[str, Level] = {text: fold(text, keep_case=True) for text in texts}
        if "" in levels.values() or len(set(levels.values())) < len(levels):
            raise InputError("The PMML has a class that is blank, or two that differ only in outer spaces.")
        return levels

    def _number(self, score: str) -> float:
        scaling, rounded = self._scaling, as_float32 if self._is_single else float
        value = rounded(number(score))
        value = min(max(value, number_at(scaling, "min", -math.inf)), number_at(scaling, "max", math.inf))
        value = rounded(value * rounded(number_at(scaling, "rescaleFactor", 1.0)))
        value = rounded(value + rounded(number_at(scaling, "rescaleConstant", 0.0)))
        if not math.isfinite(value):
            raise malformed(f"the score {shown(score)} is too large")
        value = float(_ROUNDINGS[chosen(scaling, "castInteger", *_ROUNDINGS)](value))
        return as_float32(value) if self._kind == "float" else value
