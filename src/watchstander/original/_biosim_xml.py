"""Reading a `.biosim` file so that nothing in it can go unnoticed."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from watchstander.errors import BadInput
from watchstander.userfiles import read_text

_WITHOUT_EFFECT = {"logLevel", "createLocally", "isBionetEnabled", "schemaLocation"}


class Flow(NamedTuple):
    """A module's port: the module at its other end, and its two rates."""

    connection: str
    desired: float
    maximum: float


class Node:
    """An element that remembers which of its attributes and children have been read."""

    def __init__(self, element: Element, owner: str = "") -> None:
        self.tag = _local(element.tag)
        self._attributes = {_local(key): value.strip() for key, value in element.attrib.items()}
        self._unread = list(element)
        self._read: list[Node] = []
        self.name = self._attributes.pop("moduleName", "")
        if self.name:
            self.label = self._owner = f"{self.tag} {self.name!r}"
        else:
            self.label, self._owner = f"{self.tag} of {owner}" if owner else self.tag, owner

    def refusal(self, reason: str) -> BadInput:
        return BadInput(f"{self.label}: {reason}")

    def text(self, key: str, default: str | None = None) -> str:
        value = self._attributes.pop(key, default)
        if value is None:
            raise self.refusal(f"the attribute {key} is missing.")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        text = self.text(key, None if default is None else str(default))
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise self.refusal(f"{key} should be one number, zero or more, not {text[:40]!r}.")
        return value

    def whole_number(self, key: str) -> int:
        value = self.number(key)
        if not value.is_integer():
            raise self.refusal(f"{key} should be a whole number, not {value:g}.")
        return int(value)

    def choice(self, key: str, modelled: dict[str, str] | tuple[str, ...], default: str | None = None) -> str:
        """An attribute that must be one of the modelled values. `default` is what its absence means."""
        value = self.text(key, default)
        if value not in modelled:
            raise self.refusal(
                f"{key}={value!r} is not modelled; only {' or '.join(map(repr, modelled))} is."
            )
        return modelled[value] if isinstance(modelled, dict) else value

    def keep_default(self, key: str, default: float) -> None:
        if (value := self.number(key, default)) != default:
            raise self.refusal(f"{key}={value:g} is not modelled; only {default:g} is.")

    def ignore(self, *keys: str) -> None:
        for key in keys:
            self._attributes.pop(key, None)

    def ignore_children(self, *tags: str) -> None:
        self._unread = [child for child in self._unread if _local(child.tag) not in tags]

    def has(self, tag: str) -> bool:
        return any(_local(child.tag) == tag for child in self._unread)

    def children(self, *tags: str) -> list["Node"]:
        """The children with these tags, or all of them."""
        nodes = [Node(child, self._owner) for child in self._unread if not tags or _local(child.tag) in tags]
        self.ignore_children(*{node.tag for node in nodes})
        self._read += nodes
        return nodes

    def child(self, tag: str) -> "Node":
        nodes = self.children(tag)
        if len(nodes) != 1:
            raise self.refusal(f"needs exactly one {tag}, and has {len(nodes)}.")
        return nodes[0]

    def flow(self, tag: str) -> Flow:
        port = self.child(tag)
        connections = port.text("inputs" if tag.endswith("Consumer") else "outputs").split()
        if len(connections) != 1:
            raise port.refusal(f"{len(connections)} connections on one port are not modelled; only one is.")
        desired, maximum = port.number("desiredFlowRates"), port.number("maxFlowRates")
        return Flow(connections[0], min(desired, maximum), maximum)

    def leftovers(self) -> Iterator[str]:
        """A refusal for each attribute and element, here or below, that nothing has read."""
        for key in sorted(self._attributes.keys() - _WITHOUT_EFFECT):
            yield f"{self.label}: the attribute {key} is not modelled."
        for child in self._unread:
            yield f"{self.label}: the element {_local(child.tag)} is not modelled."
        for node in self._read:
            yield from node.leftovers()


def read_root(path: Path) -> Node:
    try:
        root = Node(fromstring(read_text(path).lstrip(), forbid_dtd=True))
    except DefusedXmlException:
        raise BadInput(f"{path}: a document type or entity declaration is not allowed.") from None
    except ParseError as error:
        raise BadInput(f"{path}: not valid XML: {error}.") from None
    if root.tag != "biosim":
        raise BadInput(f"{path}: the root element should be biosim, not {root.tag}.")
    return root


def _local(name: str) -> str:
    return name.rpartition("}")[2]
