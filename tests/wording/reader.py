"""A careful reader of the printed rules. It sees only their text, and imports nothing from the library."""

import json
import math
import re
import unicodedata
from dataclasses import dataclass

QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
RANGE = re.compile(
    rf"(?:over (?P<above>{NUMBER})|at least (?P<at_least>{NUMBER}))?(?: and )?"
    rf"(?:at most (?P<at_most>{NUMBER})|below (?P<below>{NUMBER}))?(?:%| [^,]+?)??(?P<gap>,? or missing)?"
)
KNOWN = r"- For (.+?): (.+?)\.( These are in order, lowest first\.)?( Case matters\.)?"
SPAN = re.compile(r"(?:([^,]+) or higher|([^,]+) or lower|from ([^,]+) to ([^,]+))(?:, or (.+))?")
GAP, NEW = object(), object()


@dataclass
class Known:
    levels: list
    case_matters: bool
    is_ordered: bool


class Reader:
    def __init__(self, text):
        self.quotes = []
        # With quoted text set aside, every "and", "or" and comma that is left belongs to the sentence.
        lines = QUOTED.sub(self._set_aside, text.split("\n", 2)[2]).split("\n")
        sections = {}
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            if line and following == "-" * len(line):
                section = sections[line] = []
            elif sections:
                section.append(line)

        def matches(title, pattern):
            return [found.groups() for line in sections.get(title, []) if (found := re.fullmatch(pattern, line))]

        called = matches("Columns", r"- The column (.+) is called (.+)\.")
        self.columns = {self._word(title): self._word(name) for name, title in called}
        self.values = {}
        for name, value, label in matches("Value labels", r"- For (.+), the value (.+) is called (.+)\."):
            self.values.setdefault(self._column(name), {})[self._word(label)] = self._word(value)
        self.known = {
            self._column(name): Known(self._words(levels), bool(case), bool(order))
            for name, levels, order, case in matches("Known values", KNOWN)
        }
        self.lists = {
            number: self._words(levels) for number, levels in matches("Lists", r"List (\d+)\. For .+?: (.+)\.")
        }
        self.flags = matches("How to read them", r"- In data and exports, a flag is (.+), and no flag is (.+)\.")
        markers = matches("How to read them", r"- In any column, (.+) means missing\.")
        self.markers = self._words(markers[0][0]) if markers else []
        self.own_markers = {
            self._word(name): self._words(markers)
            for name, markers in matches("How to read them", r"- In (\0\d+), (.+) means missing\.")
        }
        self.spellings = {
            column: self._words(spellings)
            for spellings, names in matches("How to read them", r"- Also missing is exactly (.+) in (.+)\.")
            for column in (self.known if names == "text" else self._words(names.replace(" and ", ", ")))
        }
        self.bounds = {
            (self._word(name), self._word(text)): float(value)
            for name, said in matches("How to read them", r"- In (\0\d+), (.+ is read as .+)\.")
            for text, value in re.findall(rf"(\0\d+) is read as ({NUMBER})", said)
        }
        [(gap_words,)] = matches(
            "How to read them", r"- An empty cell is missing, and among numbers so is (.+), in \w+ too\."
        )
        self.gap_words = self._words(gap_words)
        rules = matches("Rules", r"Rule (\d+)\. (?:If (.+), then|In every case,) (.+)\.")
        self.rules = [(int(number), self.conditions(when or ""), self._outcome(then)) for number, when, then in rules]
        self.summary = []
        for line in sections.get("Summary by outcome", []):
            if heading := re.fullmatch(r"The model (.+) when:", line):
                outcome = self._outcome(heading[1])
            elif entry := re.fullmatch(r"- (.+) \(rules? \d[^()]*\)", line):
                self.summary.append((self.conditions(entry[1]), outcome))
            elif always := re.fullmatch(r"In every case, (.+)\.", line):
                self.summary.append(([], self._outcome(always[1])))

    def _outcome(self, text):
        if " is " in text:
            name, said = text.removeprefix("predicts that ").split(" is ")
            return self.values.get(self._column(name), {}).get(self._word(said), self._word(said))
        if re.fullmatch(r"flags? the risk of .+", text):
            return self._word(self.flags[0][0])
        assert text in ("raise no flag", "raises no flag"), text
        return self._word(self.flags[0][1])

    def rules_for(self, cells):
        return [(number, outcome) for number, conditions, outcome in self.rules if self._meets(conditions, cells)]

    def outcomes_for(self, cells):
        return [outcome for conditions, outcome in self.summary if self._meets(conditions, cells)]

    def conditions(self, text):
        pairs = (part.split(" is ") for part in text.split(", and ") if part)
        return [(self._column(name), self._test(self._column(name), predicate)) for name, predicate in pairs]

    def _meets(self, conditions, cells):
        return all(test(self._read(column, cells[column])) for column, test in conditions)

    def _test(self, column, predicate):
        if column not in self.known:
            if predicate in ("missing", "recorded"):
                return lambda value: (value is GAP) == (predicate == "missing")
            found = RANGE.fullmatch(predicate)
            assert any(found[end] for end in ("above", "at_least", "below", "at_most")), predicate
            above, at_least = (float(found[end] or -math.inf) for end in ("above", "at_least"))
            below, at_most = (float(found[end] or math.inf) for end in ("below", "at_most"))
            return lambda value: (
                bool(found["gap"]) if value is GAP else above < value < below and at_least <= value <= at_most
            )
        known = set(self.known[column].levels)
        if self.known[column].is_ordered and (found := SPAN.fullmatch(predicate)):
            scale, lowest, highest = self.known[column].levels, found[1] or found[3], found[2] or found[4]
            start = scale.index(self._word(lowest)) if lowest else 0
            end = scale.index(self._word(highest)) + 1 if highest else None
            taken = set(scale[start:end]) | self._choices(found[5])
        elif found := re.fullmatch(r"(recorded)?(?:(?: as )?anything(?: but (.+))?)?", predicate):
            taken = (known | ({NEW} if found[1] else {GAP, NEW})) - self._choices(found[2])
        elif found := re.fullmatch(r"(missing or )?a known value(?: other than (.+))?", predicate):
            taken = (known - self._choices(found[2])) | ({GAP} if found[1] else set())
        else:
            taken = self._choices(predicate)
        assert taken <= known | {GAP, NEW}, predicate
        return taken.__contains__

    def _choices(self, text):
        choices = set()
        for item in re.split(", | or ", text) if text else []:
            if item.startswith("in list "):
                choices.update(self.lists[item.removeprefix("in list ")])
            else:
                choices.add({"missing": GAP, "a new value": NEW}.get(item) or self._word(item))
        return choices

    def _read(self, column, cell):
        text = "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip()
        if not text or any(_same(text, marker) for marker in self.markers + self.own_markers.get(column, [])):
            return GAP
        if text in self.spellings.get(column, ()):
            return GAP
        for (name, bound), value in self.bounds.items():
            if (name, bound.replace(" ", "")) == (column, text.replace(" ", "")):
                return value
        known = self.known.get(column)
        if not known:
            return GAP if text.lower() in self.gap_words else float(text)
        by_value = {self.values.get(column, {}).get(level, level): level for level in known.levels}
        if text in by_value:
            return by_value[text]
        return next((level for value, level in by_value.items() if _same(text, value) and not known.case_matters), NEW)

    def _set_aside(self, found):
        self.quotes.append(json.loads(found[0]))
        return f"\0{len(self.quotes) - 1}"

    def _word(self, text):
        return self.quotes[int(text[1:])] if text.startswith("\0") else text

    def _words(self, text):
        return [self._word(item) for item in re.split(", | or ", text)]

    def _column(self, name):
        return self.columns.get(self._word(name), self._word(name))


def _same(text, word):
    if all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", each) for each in (text, word)):
        return float(text) == float(word)
    return text.lower() == word.lower()
