"""Which candidate becomes the fit."""

from functools import cached_property

import numpy as np

from asymlasso.selection.candidates import Candidates, criterion
from asymlasso.selection.rules import paired_error, tested_deviance

# In paired standard errors: what sets two fits apart, and what a larger model must win by.
_APART, _CLEARLY, _LIKELY = 2.0, 3.0, 0.75
_WORTH = 0.015  # the share of the residuals' size that makes a likely win enough


class Scores:
    """All candidates as refits, or all as penalised fits."""

    def __init__(self, paths: list[Candidates], refit: bool) -> None:
        self.paths, self.refit, self.fitter = paths, refit, paths[0].fitter
        self.losses = np.vstack([path.losses[refit] for path in paths])
        self.criterion = criterion(paths, refit)
        self.size = np.concatenate([path.size for path in paths])
        self.best = int(self.criterion.argmin())
        outs = [trail.out for trail in paths[0].trails[1:] if self.fitter.share @ trail.out > 0]
        folds = [self.fitter.mean(self.losses, out) for out in outs]
        self.fold_loss = np.reshape(folds, (len(outs), len(self.size)))
        self.rule = self.fitter.settings.cv_rule if len(outs) > 1 else None
        if self.rule is None:
            self.error = np.full(len(self.size), np.nan)
        elif self.rule == "paired":
            self.error = paired_error(self.losses, self.losses[self.best], self.fitter.share)
        else:
            self.error = self.fold_loss.std(axis=0, ddof=1) / np.sqrt(len(outs))

    @cached_property
    def chosen(self) -> int:
        """Among the candidates that the rule does not tell from the best, the simplest."""
        margins = {"paired": _APART * self.error, "1se": self.error[self.best]}
        # Refits of one model differ by rounding, and so do fits that are perfect.
        rounding = 1e-9 * self.criterion[self.best] + 1e-12 * self.criterion[0]
        allowed = (
            self.criterion <= self.criterion[self.best] + margins.get(self.rule or "", 0) + rounding
        )
        allowed[self.best] = True
        index = allowed.nonzero()[0]
        perfect = self.criterion[self.best] <= 1e-12 * self.criterion[0]
        order = self._tested(index) if self.rule == "paired" and not perfect else self.size[index]
        return int(index[np.lexsort((self.criterion[index].astype(np.float32), order))[0]])

    def _tested(self, index: np.ndarray) -> np.ndarray:
        sample, settings, share = self.fitter.sample, self.fitter.settings, self.fitter.share
        places = [(path, i) for path in self.paths for i in range(len(path.size))]
        best, *models = (path.model(i) for path, i in (places[k] for k in (self.best, *index)))
        groups = len(sample.labels)
        return tested_deviance(models, best, share[share > 0], groups, settings.tau, settings.q)


def choose(
    paths: list[Candidates], refits: tuple[bool, ...], pilot_losses: np.ndarray
) -> tuple[Scores, int, bool]:
    """The scores used, the candidate, and False if the pilot is to be the fit instead.

    With refit="auto" the sparse refit is the fit unless shrinkage predicts better, as it does where
    signals are many and weak, or columns collinear.
    """
    fitter, settings = paths[0].fitter, paths[0].fitter.settings
    first, *others = (Scores(paths, refit) for refit in refits)
    if not others:
        return first, first.chosen, True

    def beats(these: np.ndarray, those: np.ndarray, errors: float) -> bool:
        gain = fitter.mean(those) - fitter.mean(these)
        needed = errors * paired_error(those, these, fitter.share) + 1e-12 * first.criterion[0]
        return bool(gain > needed or gain == np.inf)

    scores = others[0]
    sparse, shrunk = first.losses[first.chosen], scores.losses[scores.best]
    plain = (settings.pilot, settings.penalty, settings.fusion) == (
        "group_lasso",
        "adaptive",
        "auto",
    )
    if plain and not settings.l1_ratio:
        large = fitter.mean(pilot_losses) < fitter.mean(sparse) * (1 - _WORTH) ** settings.q
        if beats(pilot_losses, sparse, _LIKELY if large else _CLEARLY):
            return scores, scores.best, beats(shrunk, pilot_losses, 1.0)
    if beats(shrunk, sparse, _CLEARLY):
        return scores, scores.best, True
    return first, first.chosen, True
