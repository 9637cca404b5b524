"""What one test is about: a block of groups, a single column, or the link between two groups."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asymlasso.selection.model import Model, Models


class Term(NamedTuple):
    """A term is absent from a model in which beta[plus] = beta[minus].

    The index one past the last column stands for a coefficient of 0.
    """

    plus: np.ndarray
    minus: np.ndarray
    group: int  # for a link, the group on its left
    is_link: bool = False

    @classmethod
    def of(cls, models: Models, columns: np.ndarray) -> "Term":
        return cls(columns, np.full(len(columns), len(models.groups)), models.groups[columns[0]])

    @classmethod
    def link(cls, models: Models, model: Model, left: int) -> "Term":
        pair = models.table[left : left + 2]
        plus, minus = pair[:, np.append(model.kept, False)[pair].any(axis=0)]
        return cls(plus, minus, left, True)

    def overlaps(self, other: "Term") -> bool:
        return self.is_link == other.is_link and not set(self.plus).isdisjoint(other.plus)

    def removed(self, models: Models, model: Model) -> Model:
        kept, tied = model.kept.copy(), model.tied
        if self.is_link:
            tied[self.group] = True
        elif models.sparse:
            kept[self.plus] = False
        else:
            kept[model.blocks[models.groups] == model.blocks[self.group]] = False
        return models.create(kept, tied)

    def added(self, models: Models, model: Model) -> Model:
        kept, tied = model.kept.copy(), model.tied
        if self.is_link:
            tied[self.group] = False
        else:
            kept[self.plus] = True
        return models.create(kept, tied)


class Terms(list[Term]):
    """Terms, also in batches of equal length, which numpy can work through at once."""

    def __init__(self, terms: Sequence[Term]) -> None:
        super().__init__(terms)
        by_length: dict[int, list[int]] = {}
        for i, term in enumerate(terms):
            by_length.setdefault(len(term.plus), []).append(i)
        self.batches = [
            (np.array(index), *np.array([terms[i][:2] for i in index]).swapaxes(0, 1))
            for index in by_length.values()
        ]

    @classmethod
    def of(cls, models: Models, model: Model) -> "Terms":
        """All that could be taken out of a model."""
        return model.derive(cls._list, models)

    @classmethod
    def _list(cls, models: Models, model: Model) -> "Terms":
        blocks, kept = model.blocks, np.append(model.kept, False)
        controlled = set(blocks[models.controls].tolist())

        def terms() -> Iterator[Term]:
            for j in np.flatnonzero((blocks >= 0) & np.append(True, ~model.tied)):
                if blocks[j] not in controlled:
                    columns = models.table[j][kept[models.table[j]]]
                    yield Term.of(models, columns)
                    if models.sparse and len(columns) > 1:
                        yield from (Term.of(models, column) for column in columns[:, None])
            for j in np.flatnonzero(
                models.linked & (blocks[:-1] >= 0) & (blocks[1:] > blocks[:-1])
            ):
                yield Term.link(models, model, int(j))

        return cls(list(terms()))
