"""Formulas, in the notation of Wilkinson and Rogers (1973) as R and formulaic extend it.

This parser only sorts a formula into terms. expressions.py interprets what stands inside a call.
No text reaches `eval`, so neither a config nor a saved model can run code.
"""

import ast
import math
import re
from collections.abc import Collection, Iterable
from itertools import chain, combinations, zip_longest
from typing import NamedTuple

from asymlasso.data.expressions import CONSTANTS, FUNCTIONS
from asymlasso.data.limits import MAX_COLUMNS
from asymlasso.data.names import find
from asymlasso.data.terms import Term, Variable
from asymlasso.errors import InputError

_TOKEN = re.compile(
    r"""`(?P<quoted>[^`]*)`|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|"""
    r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.])|(?P<word>\w[\w.]*)|%in%|\*\*|[<>=!]=|\S"
)
_CLOSING = {"(": ")", "{": "}", "[": "]"}

Product = tuple[Variable, ...]  # an interaction; the empty one is the intercept
Sum = dict[frozenset[Variable], Product]  # in order, and with a:b the same as b:a


class Parsed(NamedTuple):
    response: Variable | None
    terms: list[Term]


def parse(
    formula: str, columns: Collection[str], spare: Collection[str], intercept: bool
) -> Parsed:
    """The formula's terms, each its own group. A dot stands for the `spare` columns."""
    if not isinstance(formula, str):
        raise InputError(f"formula = {formula!r}: should be text, such as 'y ~ x'")
    try:
        response, products = _Parser(formula, columns, spare).formula()
    except (SyntaxError, RecursionError, MemoryError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else "it is nested too deeply"
        raise InputError(f"cannot read formula {formula[:200]!r}: {cause}") from None
    if intercept and () not in products:
        raise InputError(f"formula {formula!r} has no intercept: also set fit_intercept to false")
    return Parsed(response, [Term(":".join(v.name for v in p), p) for p in products if p])


def _sum(products: Iterable[Product]) -> Sum:
    total: Sum = {}
    for product in products:
        total.setdefault(frozenset(product), tuple(dict.fromkeys(product)))
    return total


class _Parser:
    """Recursive descent. From loosest to tightest: ~, then + -, then * / %in%, then :, then **."""

    def __init__(self, text: str, columns: Collection[str], spare: Collection[str]) -> None:
        self.tokens, self.at = list(_TOKEN.finditer(text)), 0
        self.columns, self.spare = dict.fromkeys(columns), list(spare)
        self.interactions = 0

    def formula(self) -> tuple[Variable | None, list[Product]]:
        response = None
        if any(token[0] == "~" for token in self.tokens):
            left = {} if self.peek() == "~" else self.sum({})
            responses = [variable for product in left.values() for variable in product]
            if len(responses) > 1:
                raise SyntaxError("it should have one response")
            self.expect("~")
            if responses:
                response = responses[0]
                self.spare = [name for name in self.spare if name not in response.columns]
        right = self.sum(_sum([()]))
        if self.peek() in ("~", "|"):
            raise SyntaxError("it should have one part: response ~ terms")
        self.expect("")
        return response, list(right.values())

    def peek(self) -> str:
        return self.tokens[self.at][0] if self.at < len(self.tokens) else ""

    def take(self, *wanted: str) -> str | None:
        if (token := self.peek()) not in wanted:
            return None
        self.at += 1
        return token

    def expect(self, wanted: str) -> None:
        if self.take(wanted) is None:
            raise self.unexpected()

    def unexpected(self) -> SyntaxError:
        return SyntaxError(f"unexpected {self.peek()!r}" if self.peek() else "it ends too early")

    def sum(self, total: Sum) -> Sum:
        while True:
            adds = True
            while sign := self.take("+", "-"):
                adds ^= sign == "-"
            if self.take("0"):  # + 0 is - 1
                adds, part = not adds, _sum([()])
            else:
                part = self.crossing()
            for key, product in part.items():
                if adds:
                    total.setdefault(key, product)
                else:
                    total.pop(key, None)
            if self.peek() not in ("+", "-"):
                return total

    def crossing(self) -> Sum:
        left = self.interaction()
        while symbol := self.take("*", "/", "%in%"):
            right = self.interaction()
            if symbol == "*":
                left = _sum(chain(left.values(), right.values(), self.times(left, right).values()))
            else:
                outer, inner = (left, right) if symbol == "/" else (right, left)
                nested = self.times(_sum([tuple(chain(*outer.values()))]), inner)
                left = _sum(chain(outer.values(), nested.values()))
        return left

    def interaction(self) -> Sum:
        left = self.power()
        while self.take(":"):
            left = self.times(left, self.power())
        return left

    def times(self, left: Sum, right: Sum) -> Sum:
        self.count(len(left) * len(right))
        return _sum(a + b for a in left.values() for b in right.values())

    def power(self) -> Sum:
        base = self.atom()
        if not self.take("**", "^"):
            return base
        if not re.fullmatch("[1-9][0-9]{0,5}", exponent := self.peek()):
            raise SyntaxError("a power of terms should be a whole number, 1 or more")
        self.at += 1
        products, most = list(base.values()), min(int(exponent), len(base))
        for size in range(2, most + 1):
            self.count(math.comb(len(base), size))
        subsets = [s for size in range(most) for s in combinations(range(len(base)), size + 1)]
        subsets.sort(key=lambda s: s[:1] * (most - len(s)) + s)  # as a:a, a:b, a:c, b:b, ...
        return _sum(tuple(chain(*(products[j] for j in subset))) for subset in subsets)

    def count(self, interactions: int) -> None:
        """Refuse too many interactions, before they are made."""
        self.interactions += interactions
        if self.interactions > MAX_COLUMNS:
            raise InputError(
                f"the formula multiplies out to {self.interactions:,} interactions or more: the "
                f"limit is {MAX_COLUMNS:,}"
            )

    def atom(self) -> Sum:
        if self.peek() in ("(", "["):
            closing, self.at = _CLOSING[self.peek()], self.at + 1
            inner = self.sum({})
            self.expect(closing)
            return inner
        if self.take("1"):
            return _sum([()])
        if self.take("."):
            return _sum((Variable.column(name),) for name in self.spare)
        start = self.at
        if self.peek() == "{":
            self.skip_brackets()
            return _sum([(self.variable(start + 1, self.at - 1),)])
        if not self.peek() or not (token := self.tokens[start]).lastgroup:
            raise self.unexpected()
        self.at += 1
        if token["word"] and self.peek() == "(":
            self.skip_brackets()
            return _sum([(self.variable(start, self.at),)])
        return _sum([(Variable.column(find(token[token.lastgroup], self.columns)),)])

    def skip_brackets(self) -> None:
        open_brackets: list[str] = []
        while token := self.peek():
            self.at += 1
            if token in _CLOSING:
                open_brackets.append(_CLOSING[token])
            elif token == open_brackets[-1]:
                open_brackets.pop()
            if not open_brackets:
                return
        raise self.unexpected()

    def variable(self, start: int, stop: int) -> Variable:
        """The expression in these tokens, with _0, _1, ... in place of its columns."""
        used: dict[str, str] = {}
        parts = []
        tokens = self.tokens[start:stop]
        for token, after in zip_longest(tokens, (token[0] for token in tokens[1:])):
            word = token["word"]
            if word and after == "(":
                if word not in FUNCTIONS:
                    known = ", ".join(name for name in FUNCTIONS if "." not in name)
                    raise InputError(
                        f"the formula calls {word!r}, which is not one of {known}; put "
                        "`backticks` round a column name that holds brackets"
                    )
                parts.append(word)
            elif not token.lastgroup or (word and after == "="):
                parts.append(token[0])
            elif word in CONSTANTS:
                parts.append(CONSTANTS[word])
            else:
                column = find(token[token.lastgroup], self.columns)
                parts.append(used.setdefault(column, f"_{len(used)}"))
        if "#" in parts or "\0" in "".join(parts):
            raise SyntaxError("unexpected character")
        tree = ast.parse(" ".join(parts), mode="eval").body
        expression, columns = ast.unparse(tree), {alias: name for name, alias in used.items()}
        if not used:
            raise InputError(f"{expression} in the formula uses no column")
        if expression in columns:
            return Variable.column(columns[expression])
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = columns.get(node.id, node.id)
        return Variable(ast.unparse(tree), tuple(used), expression)
