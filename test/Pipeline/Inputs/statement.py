"""The parts of a random program that shrinking may remove."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Statement:
    """A line, or a block. The program stays well typed without it."""

    text: str
    body: list = field(default_factory=list)
    otherwise: list = field(default_factory=list)
    # Declarations, which stay as long as the block does.
    opening: str = ""

    def lines(self, removed, indent):
        if self in removed:
            return []
        if not self.body:
            return [indent + self.text]
        lines = [f"{indent}{self.text} {{ {self.opening}".rstrip()]
        lines += render(self.body, removed, indent + "    ")
        if self.otherwise:
            lines += [indent + "} else {", *render(self.otherwise, removed, indent + "    ")]
        return [*lines, indent + "}"]

    def walk(self):
        yield self
        for inner in self.body + self.otherwise:
            yield from inner.walk()


def render(block, removed, indent="    "):
    return [line for statement in block for line in statement.lines(removed, indent)]
