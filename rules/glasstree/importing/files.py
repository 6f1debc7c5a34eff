"""Tell a tree from elsewhere from glasstree's own model file, by its content."""

import json
import re

from glasstree.errors import InputError, LimitError
from glasstree.exporting import model_file
from glasstree.importing.assembling import Imported
from glasstree.importing.pmml import read_pmml
from glasstree.importing.written import read_written
from glasstree.limits import Limits
from glasstree.training.fitted import Fitted

_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")
_MODEL_FILE = re.compile(r'"format"\s*:\s*"glasstree-')
_PICKLE = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_WRITTEN = re.compile(r'"(tree|predict)"\s*:')


def is_foreign(content: bytes) -> bool:
    """Whether it looks like PMML or a written tree. Anything else may be a model file."""
    return bool(_XML.match(content)) or _is_written(content.decode(json.detect_encoding(content), "replace"))


def read_model(content: bytes, limits: Limits) -> Imported | Fitted:
    if len(content) > limits.max_bytes:
        raise LimitError(f"The file is larger than {limits.max_bytes:,} bytes, which is the limit.")
    if _XML.match(content):
        return read_pmml(content, limits)
    text = _json_text(content)
    return read_written(text, content, limits) if _is_written(text) else model_file.loads(text, limits)


def _is_written(text: str) -> bool:
    return not _MODEL_FILE.search(text) and bool(_WRITTEN.search(text))


def _json_text(content: bytes) -> str:
    if content.startswith(_PICKLE):
        raise InputError(
            "This is a pickle, and opening one can run any code. Where you trust it, make a model file from it:\n"
            "import glasstree, joblib\n"
            'glasstree.from_sklearn(joblib.load("tree.pkl"), target="outcome").save("model.json")'
        )
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise InputError(
            "The file is neither PMML nor JSON in UTF-8 or UTF-16. If it is a written tree, save it as UTF-8."
        ) from None
