"""Apply edits to a draft one by one, and say each in words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from glasstree.editing.draft import Draft, DraftSplit, Ways
from glasstree.editing.edits import Edit
from glasstree.editing.evidence import EditingTable
from glasstree.editing.tidying import roundest
from glasstree.errors import InputError
from glasstree.judging.revision import revision_of
from glasstree.limits import UNLIMITED, Limits
from glasstree.outcomes import kind_of, wording_of
from glasstree.tables.lookup import LevelLookup
from glasstree.tables.names import Names, did_you_mean, listed, quoted
from glasstree.training.fitted import Fitted
from glasstree.training.inputs import refuse_if_too_large
from glasstree.tree.arrays import UNSEEN, Integers
from glasstree.tree.building import Answer, Question, implied_schema, in_reading_order
from glasstree.tree.conditions import Condition, Cut, OneOf
from glasstree.tree.schema import CategoricalFeature, Feature, Level, NumericFeature, Target
from glasstree.wording import Vocabulary, exact, joined


class Editor:
    def __init__(self, table: EditingTable, edits: Sequence[Edit], limits: Limits = UNLIMITED) -> None:
        self.table, self.parent, self.edits = table, table.parent, edits
        self.draft = Draft(self.parent.tree)
        self._told: list[str] = []
        self._edited: dict[int, int] = {}  # by node, the number of its latest edit
        for number, edit in enumerate(edits, 1):
            try:
                self._told.append(self._apply(edit))
            except InputError as error:
                raise type(error)(f"Edit {number}: {error}", column=error.column, row=error.row) from None
            if edit.node is not None and not edit.tidy:
                self._edited[edit.node] = number
        self.built = table.built(self.draft)
        refuse_if_too_large(self.built.tree.questions, limits)
        self._told += self._passed_over()

    def result(self) -> Fitted:
        model = self.table.counted(self.draft, self.built)
        revision = revision_of(
            self.parent.tree,
            model.tree,
            tuple(edit.to_json() for edit in self.edits),
            tuple(self._told),
            self.table.paired(model.tree),
            self.table.before(),
            model.report,
        )
        return replace(model, revisions=(*self.parent.revisions, revision))

    @property
    def _words(self) -> Vocabulary:
        return Vocabulary(self.draft.schema)

    def _apply(self, edit: Edit) -> str:
        node, draft = edit.node or 0, self.draft
        if node >= draft.count:
            raise InputError(f"there is no node {node}: they are numbered from 0 to {draft.count - 1}.")
        if node not in draft.nodes:
            raise InputError(f"an earlier edit pruned node {node} away.")
        if edit.tidy:
            return self._tidy(node)
        region = draft.conditions_at(node)
        told = self._ask(node, edit, region) if edit.asks else self._answer(node, edit, region)
        return f"{self._place(node, region)}: {told}"

    def _place(self, node: int, region: Mapping[str, Condition]) -> str:
        return f"Node {node}, where {self._words.conditions(region.values(), most=5)}" if region else f"Node {node}"

    def _question(self, ways: Ways, region: Mapping[str, Condition]) -> str:
        return f"“{self._words.question(self.draft.split(ways, region), most=5)}”"

    def _passed_over(self) -> Iterator[str]:
        """An edit higher up can leave a question with nothing to divide. One that was itself edited is a mistake."""
        draft, kept = self.draft, set(self.built.numbers)
        nothing = self.table.too_little
        for node in draft.under(0):
            if node in kept:
                continue
            if node in self._edited:
                where = "take one of the sides of" if isinstance(draft.nodes[node], DraftSplit) else "reach"
                raise InputError(f"Edit {self._edited[node]}: {nothing} would {where} node {node}.")
            if isinstance(fork := draft.nodes[node], DraftSplit) and not kept.isdisjoint(draft.under(node)):
                asked = self._question(fork.ways, {})
                yield f"Node {node}: {asked} was dropped, as {nothing} would now take one of its sides."

    # Leaves

    def _answer(self, node: int, edit: Edit, region: Mapping[str, Condition]) -> str:
        draft, fork, told = self.draft, self.draft.nodes[node], []
        if edit.prune != isinstance(fork, DraftSplit):
            advice = "is a leaf already" if edit.prune else "is a question. To give it one answer, `prune` it too"
            raise InputError(f"node {node} {advice}.")
        if isinstance(fork, DraftSplit):
            below = [draft.nodes.pop(each) for each in list(draft.under(node))]
            leaves = [each for each in below if not isinstance(each, DraftSplit)]
            draft.nodes[node] = leaves[0] if all(leaf == leaves[0] for leaf in leaves) else None
            told.append(f"{self._question(fork.ways, region)} was pruned, which joins {len(leaves):,} rules")
        if edit.predict is not None:
            leaf = draft.nodes[node]
            answer = self._stated(edit.predict)
            # A class's probabilities are what the source estimated, and stay so whatever is done about them.
            draft.nodes[node] = replace(leaf, prediction=answer.prediction) if isinstance(leaf, Answer) else answer
            told.append(f"the answer was set to {self._said(answer)}")
        return f"{', and '.join(told)}."

    def _stated(self, given: Level) -> Answer:
        target = self.draft.schema.target
        if target.classes:
            return Answer(next(_levels([given], target, "classes")))
        low, high = kind_of(self.draft.schema).answer_range
        if isinstance(given, bool | str):
            raise InputError(f"the tree answers with a number, and {quoted(given)} is none.")
        if not low <= given <= high:
            raise InputError(f"the tree answers with a number from {low:g} to {high:g}.")
        return Answer(float(given))

    def _said(self, answer: Answer) -> str:
        return f"“{wording_of(self.parent.tree).cell(answer.prediction)}”"

    # Questions

    def _ask(self, node: int, edit: Edit, region: Mapping[str, Condition]) -> str:
        draft = self.draft
        old = draft.nodes[node]
        was = old.ways if isinstance(old, DraftSplit) else None
        if was and (edit.grow or (edit.if_yes, edit.if_no) != (None, None)):
            raise InputError(f"node {node} is a question, and only a leaf can grow. `prune` it first.")
        if not (was or edit.feature or (edit.grow and not edit.has_cut)):
            raise InputError(f"node {node} is a leaf. To grow it, name a `feature`, or give `grow`.")
        feature = self._feature(edit.feature, edit) if edit.feature else draft.schema[was.feature] if was else None
        if edit.has_cut:
            assert feature
            ways, meets = self._own(node, feature, edit, was)
        else:
            ways = was if was and not edit.feature else self._best(node, feature)
            meets = self._worded_yes(ways, region)
        if edit.missing is not None:
            ways = self._with_gaps(ways, edit.missing == meets, region)

        asked = self._question(ways, region)
        if isinstance(old, DraftSplit):
            keeps_sides = self._keeps_sides(node, old, ways, meets if edit.has_cut else None, region)
            draft.nodes[node] = DraftSplit(ways, old.yes, old.no) if keeps_sides else DraftSplit(ways, old.no, old.yes)
            before = self._question(old.ways, region)
            told = f"{asked} stays." if asked == before and keeps_sides else f"{before} became {asked}"
            is_news = (ways.feature, ways.gaps) != (old.ways.feature, old.ways.gaps)
            return told + self._gaps_told(ways, region) * is_news
        # A stated answer holds on both sides of the editor's own question, until they say otherwise.
        inherited = old if edit.has_cut and not self.parent.tree.train else None
        answers = {meets: edit.if_yes, not meets: edit.if_no}
        given = {side: self._stated(answer) for side, answer in answers.items() if answer is not None}
        children = {side: draft.add(given.get(side, inherited), under=node) for side in (True, False)}
        draft.nodes[node], yes = DraftSplit(ways, *children.values()), self._worded_yes(ways, region)
        leads = (
            f"{word} leads to node {children[side]}"
            + (f", which answers {self._said(given[side])}" if side in given else "")
            for word, side in (("Yes", yes), ("No", not yes))
        )
        return f"the leaf now asks {asked} {'. '.join(leads)}.{self._gaps_told(ways, region)}"

    def _worded_yes(self, ways: Ways, region: Mapping[str, Condition]) -> bool:
        """The side that readers know as yes."""
        split = self.draft.split(ways, region)
        return self._words.ways(split)[0] is split.yes

    def _gaps_told(self, ways: Ways, region: Mapping[str, Condition]) -> str:
        if ways.gaps is None or not self.draft.arriving(ways.feature, region).missing or ways.asks_if_recorded:
            return ""
        return f" A missing value answers {'yes' if ways.gaps == self._worded_yes(ways, region) else 'no'}."

    def _feature(self, name: str, edit: Edit) -> Feature:
        schema = self.draft.schema
        if known := Names(schema.positions).get(name):
            return schema[known]
        if Names([schema.target.name]).get(name):
            raise InputError(f"{quoted(name)} is what the tree predicts, so no question can ask about it.")
        self.draft.put(feature := self.table.new_feature(name, edit))
        return feature

    def _own(self, node: int, feature: Feature, edit: Edit, was: Ways | None) -> tuple[Ways, bool]:
        """Also the side that meets the edit's condition."""
        ways = Ways(feature=feature.name, gaps=None, other=None, rest=False)
        is_again = was is not None and was.feature == feature.name and not was.asks_if_recorded
        if isinstance(feature, NumericFeature):
            if not edit.end:
                raise InputError(f"{quoted(feature.name)} is a number. Give `at_most`, `below`, `above` or `at_least`.")
            end, threshold = edit.end
            ways = (was if is_again and was else ways).at(Cut(threshold + 0.0, is_after=end in ("at_most", "above")))
            meets = end in ("at_most", "below")
        else:
            if not edit.among:
                raise InputError(f"{quoted(feature.name)} has categories. List those that answer yes under `in`.")
            feature = self._knowing(feature, edit.among)
            among = set(_levels(edit.among, feature, "categories"))
            meets = self._worded_yes(was, {}) if was and is_again else True
            ways = replace(ways, sides={level: (level in among) == meets for level in feature.categories})
        if was and is_again:
            return replace(ways, gaps=was.gaps, other=was.other, rest=was.rest), meets
        rest = not meets
        if self.parent.tree.train:
            stops = self._stops(ways, self.table.rows_at(self.draft, node))
            rest = bool(np.count_nonzero(stops == 1) >= np.count_nonzero(stops == 2))
        guess = rest if self.parent.tree.train or self.parent.tree.takes_unknown else None
        return replace(ways, gaps=guess, other=rest, rest=rest), meets

    def _knowing(self, feature: CategoricalFeature, named: Sequence[Level]) -> CategoricalFeature:
        """An open feature lists only the categories that some question names, so a question may name more."""
        lookup = LevelLookup.of(feature)
        if not feature.is_open or not (new := [each for each in named if lookup.code(each) == UNSEEN]):
            return feature
        asked = Question(OneOf(feature.name, (*feature.categories, *new)), Answer(0.0), Answer(0.0))
        [implied] = implied_schema(in_reading_order(asked), self.draft.schema.target.name).features
        self.draft.put(feature := replace(feature, categories=implied.levels))
        return feature

    def _best(self, node: int, feature: Feature | None) -> Ways:
        best = self.table.best(self.draft, node, feature.name if feature else None)
        if best is None:
            about = f" about {quoted(feature.name)}" if feature else ""
            raise InputError(
                f"no question{about} divides the rows of node {node}: they are too few, or alike. Ask one of your own."
            )
        asked = self._feature(best.feature, Edit(node=node, grow=True))
        rest = best.yes.rows >= best.no.rows
        ways = Ways.between(best.yes.condition, best.no.condition, asked, rest=rest)
        if best.yes.condition.missing or best.no.condition.missing:
            self._allow_gaps(asked)
        return ways

    def _with_gaps(self, ways: Ways, side: bool, region: Mapping[str, Condition]) -> Ways:
        feature = self.draft.schema[ways.feature]
        if self.parent.tree.train and not feature.has_gaps:
            raise InputError(f"{quoted(feature.name)} has no missing value in the training table, so none can be sent.")
        self._allow_gaps(feature)
        if ways.asks_if_recorded:
            raise InputError("the question is whether the value is missing, so that has no other side.")
        if not self.draft.arriving(ways.feature, region).missing:
            raise InputError(f"no missing value of {quoted(feature.name)} gets past the questions above this one.")
        return replace(ways, gaps=side)

    def _allow_gaps(self, feature: Feature) -> None:
        if not (feature.has_gaps or self.parent.tree.train):
            self.draft.put(replace(feature, has_gaps=True))

    def _keeps_sides(
        self, node: int, old: DraftSplit, ways: Ways, meets: bool | None, region: Mapping[str, Condition]
    ) -> bool:
        """Whether the rules that followed yes still do. After a contest they stay with most of their rows."""
        if ways.feature == old.ways.feature and (meets is not None or ways.sides == old.ways.sides):
            return True
        if meets is not None:
            return meets == self._worded_yes(old.ways, region)
        rows = self.table.rows_at(self.draft, node)
        return bool(2 * np.count_nonzero(self._stops(old.ways, rows) == self._stops(ways, rows)) >= len(rows))

    def _stops(self, ways: Ways, rows: Integers) -> Integers:
        """For each row 1 for yes, 2 for no, and 0 where the cut gives it no side."""
        stump = self.draft.with_only({0: DraftSplit(ways, 1, 2), 1: None, 2: None})
        return self.table.stops(stump.built().tree, rows)

    # Tidying

    def _tidy(self, top: int) -> str:
        draft, moved = self.draft, []
        forks = {node: fork for node in draft.under(top) if isinstance(fork := draft.nodes[node], DraftSplit)}
        room = self.table.room_around_thresholds(draft)
        for node, fork in forks.items():
            if node not in room or not (cut := fork.ways.cut):
                continue
            low, high = room[node]
            # A lower question with no rows to hold it in place must keep some values on each of its sides.
            for lower in (forks[each].ways for each in draft.under(node) if each in forks and each not in room):
                ends = lower.ends if lower.feature == fork.ways.feature else []
                low = max([low, *(math.nextafter(end, math.inf) for end in ends if end < cut.number)])
                high = min([high, *(math.nextafter(end, -math.inf) for end in ends if end > cut.number)])
            if (threshold := roundest(cut.number, low, high, is_strict=not cut.is_after)) != cut.number:
                draft.nodes[node] = fork._replace(ways=fork.ways.at(cut._replace(number=threshold)))
                moved.append(f"{self._words.name(fork.ways.feature)} from {exact(cut.number)} to {exact(threshold)}")
        if not moved:
            return "Tidying found no rounder threshold that leaves every row of the table in its rule."
        return f"Thresholds were tidied, with every row of the table left in its rule: {joined(moved)}."


def _levels(named: Sequence[Level], of: CategoricalFeature | Target, what: str) -> Iterator[Level]:
    """As the tree spells them."""
    lookup = LevelLookup(of.levels, of.keeps_case)
    for given in named:
        if (code := lookup.code(given)) < 0:
            advice = did_you_mean(given, of.levels) or f" They are {listed(of.levels)}."
            raise InputError(f"{quoted(given)} is not one of the {what} of {quoted(of.name)}.{advice}")
        yield of.levels[code]
