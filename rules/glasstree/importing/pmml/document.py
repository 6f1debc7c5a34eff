"""A PMML file's XML, parsed safely and within the limits."""

import io
import math
import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from glasstree.errors import InputError, LimitError
from glasstree.limits import Limits
from glasstree.wording import quoted

# Of anything but nodes. Predicates and expressions are read by recursion.
DEEPEST = 100
_BYTES_FOR_AN_ELEMENT = 400
_FEW_ELEMENTS = 10_000
_LONGEST_SHOWN = 60
_VERSION = re.compile(r"3(\.\d+)*|4(\.[0-4](\.\d+)*)?")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_ARRAY_ITEM = re.compile(r'"((?:\\"|[^"])*)"|([^ \t\r\n]+)')
_NOT_MODELS = {"Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary", "Extension"}


def parse(content: bytes, limits: Limits) -> Element:
    """Tags come without their namespace, which differs by version. A file without just one TreeModel is refused."""
    try:
        root = _within_limits(content, limits)
    except InputError:
        raise
    except DefusedXmlException:
        raise InputError(
            "The XML has a DOCTYPE, which PMML does not need and glasstree never reads. Remove it."
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"The file is not whole, valid XML: {error!s:.100}.") from None
    if (trees := len(root.findall("TreeModel"))) != 1:
        raise InputError(f"The PMML holds {trees or 'no'} TreeModels. glasstree imports a file with just one.")
    return root


def _within_limits(content: bytes, limits: Limits) -> Element:
    open_tags: list[str] = []
    nodes = depth = 0
    most_elements = _FEW_ELEMENTS + limits.max_bytes // _BYTES_FOR_AN_ELEMENT
    element: Element
    for events, (event, element) in enumerate(
        iterparse(io.BytesIO(content.lstrip()), ("start", "end"), forbid_dtd=True)
    ):
        if event == "end":
            depth -= open_tags.pop() == "Node"
            continue
        element.tag = tag = element.tag.rpartition("}")[2]
        if len(open_tags) < 2:
            _check_outermost(element, is_root=not open_tags)
        open_tags.append(tag)
        if tag == "Node":
            nodes, depth = nodes + 1, depth + 1
            limits.check_tree(leaves=(nodes + 1) // 2, depth=depth - 1)
        if len(open_tags) - depth > DEEPEST or events > 2 * most_elements:
            raise LimitError("The PMML has too many elements, or nests them too deeply, to be one tree.")
    return element


def _check_outermost(element: Element, *, is_root: bool) -> None:
    if is_root and element.tag != "PMML":
        raise InputError(f"This XML is not PMML: it begins with {shown(element.tag)}.")
    if is_root and not _VERSION.fullmatch(version := needed(element, "version")):
        raise InputError(f"The PMML has version {shown(version)}, and glasstree reads 3.0 to 4.4.")
    if not is_root and element.tag not in {*_NOT_MODELS, "TreeModel"}:
        what = "an ensemble or chain of models (MiningModel)" if element.tag == "MiningModel" else shown(element.tag)
        raise InputError(f"The PMML holds {what}. glasstree imports a single TreeModel.")


def parts(element: Element) -> list[Element]:
    return [child for child in element if child.tag != "Extension"]


def needed(element: Element, attribute: str) -> str:
    if (text := element.get(attribute)) is None:
        raise malformed(f"a {element.tag:.40} lacks `{attribute}`")
    return text


def chosen(element: Element, attribute: str, *choices: str) -> str:
    """The first choice is the default."""
    if (text := element.get(attribute, choices[0])) not in choices:
        raise unsupported(f"{attribute}={shown(text)}")
    return text


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip())) and math.isfinite(float(text))


def number(text: str) -> float:
    if not is_number(text):
        raise malformed(f"{shown(text)} is not a finite number")
    return float(text)


def number_at(element: Element, attribute: str, default: float) -> float:
    return number(element.attrib[attribute]) if attribute in element.attrib else default


def array(element: Element) -> list[str]:
    return [bare or text.replace('\\"', '"') for text, bare in _ARRAY_ITEM.findall(element.text or "")]


def shown(text: str) -> str:
    return quoted(text[:_LONGEST_SHOWN])


def malformed(complaint: str) -> InputError:
    return InputError(f"The PMML is malformed: {complaint}.")


def unsupported(what: str) -> InputError:
    return InputError(f"The PMML uses {what}, which glasstree cannot state as rules in the original columns.")
