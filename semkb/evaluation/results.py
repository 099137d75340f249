"""The results of an evaluation, with intervals and tests that allow for the overlap between folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from semkb.errors import InputError, counted, did_you_mean
from semkb.evaluation.cross_validation import SCORES

_CONFIDENCE = 0.95


def corrected_mean(values: Any, n_folds: int) -> dict[str, float]:
    """Return the mean over folds, its interval, and the p of a mean of 0, by Nadeau and Bengio's corrected t-test.

    Folds share training rows, so the usual variance is too small by about the ratio of test to training rows.
    """
    values = np.asarray(values, dtype=float)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return {"mean": values[0] if len(values) else np.nan, "low": np.nan, "high": np.nan, "p": np.nan}
    mean, error = values.mean(), np.sqrt(values.var(ddof=1) * (1 / len(values) + 1 / (n_folds - 1)))
    margin = error * stats.t.ppf((1 + _CONFIDENCE) / 2, len(values) - 1)
    # Equal gains on every fold leave no variance for a t-test, so a sign test takes its place.
    by_signs = 1.0 if abs(mean) < 1e-12 else 0.5 ** (min(len(values), n_folds) - 1)
    p = 2 * stats.t.sf(abs(mean) / error, len(values) - 1) if error > 1e-12 else by_signs
    return {"mean": mean, "low": mean - margin, "high": mean + margin, "p": p}


def _bounded(ends: Any, score: str) -> Any:
    """Clip the ends of intervals to the range of the score."""
    return np.clip(ends, -1 if score == "kappa" else 0, 1 if score in SCORES else None)


@dataclass(frozen=True)
class Results:
    """What `evaluate` measured. A variant is named by its steps, or by the other method that it uses.

    Attributes
    ----------
    folds : DataFrame
        A row per variant and fold: the scores (precision, recall, F1 and AUC as means over classes), the
        model's size, and the seconds of each step.
    by_class : DataFrame
        Precision, recall, F1 and AUC for each variant and class, as means over folds.
    curve : DataFrame
        As `folds`, for each number of training `rows`. Empty unless sizes were asked for.
    confusion : dict
        For each variant, a DataFrame with a row for each true class, summed over folds.
    steps : dict
        Each variant's steps, for those that are subsets of the flow.
    baseline : float
        The accuracy of always predicting the commonest class.
    failures : dict
        For each variant that could not be fitted on some fold, why.
    grouping : str
        Which rows were kept in one fold, if any.
    """

    folds: pd.DataFrame
    by_class: pd.DataFrame
    curve: pd.DataFrame
    confusion: dict[str, pd.DataFrame]
    steps: dict[str, frozenset[str]]
    n_folds: int
    n_rows: int
    baseline: float
    failures: dict[str, str]
    grouping: str = ""

    def _by_fold(self, score: str) -> pd.DataFrame:
        if score not in self.folds.columns[2:]:
            raise InputError(f"{score!r} was not measured. Choose from {', '.join(self.folds.columns[2:])}.")
        table = self.folds.pivot(index="fold", columns="variant", values=score)
        return table.reindex(columns=self.folds["variant"].unique())

    def summary(self, score: str = "accuracy") -> pd.DataFrame:
        """Each variant's means; for one score, the 95% interval and the p of its difference from the first."""
        table, by_fold = self.folds.drop(columns="fold").groupby("variant", sort=False).mean(), self._by_fold(score)
        bounds = pd.DataFrame({name: corrected_mean(column, self.n_folds) for name, column in by_fold.items()}).T
        bounds = _bounded(bounds, score)
        table.insert(table.columns.get_loc(score) + 1, "low", bounds["low"])
        table.insert(table.columns.get_loc(score) + 2, "high", bounds["high"])
        tests = [self.compare(name, table.index[0], score)["p"] for name in table.index[1:]]
        table.insert(table.columns.get_loc(score) + 3, "p", [np.nan, *tests])
        return table

    def curve_summary(self, score: str = "accuracy") -> pd.DataFrame:
        """For each `variant` and number of training `rows`, the `mean` score and its 95% interval, `low` to `high`."""
        groups = () if self.curve.empty else self.curve.groupby(["variant", "rows"], sort=False)[score]
        means = [{"variant": name, "rows": n} | corrected_mean(folds, self.n_folds) for (name, n), folds in groups]
        table = pd.DataFrame(means, columns=["variant", "rows", "mean", "low", "high"])
        return table.assign(low=_bounded(table["low"], score), high=_bounded(table["high"], score))

    def compare(self, one: str, other: str, score: str = "accuracy") -> dict[str, float]:
        """How much higher `one` scores than `other` on the same folds: `mean`, `low`, `high` and `p`."""
        by_fold = self._by_fold(score)
        for name in sorted({one, other} - set(by_fold.columns)):
            raise InputError(f"There is no variant {name!r}.{did_you_mean(name, by_fold.columns)}")
        return corrected_mean(by_fold[one] - by_fold[other], self.n_folds)

    def effects(self, score: str = "accuracy") -> pd.DataFrame:
        """What each step adds: `alone`, as the `last` of all, and its `mean` over subsets, with interval and p."""
        by_fold, names = self._by_fold(score), {steps: name for name, steps in self.steps.items()}
        by_fold = by_fold.reindex(columns=list(self.steps))
        everything, rows = max(names, key=len), {}
        for step in filter(everything.__contains__, names[everything].split(" + ")):
            gains = {s: by_fold[names[s | {step}]] - by_fold[names[s]] for s in names if step not in s}
            ends = {"alone": gains[frozenset()].mean(), "last": gains[everything - {step}].mean()}
            rows[step] = ends | corrected_mean(pd.concat(gains.values(), axis=1).mean(axis=1), self.n_folds)
        return pd.DataFrame(rows, index=["alone", "last", "mean", "low", "high", "p"]).T.rename_axis("step")

    def plot(self, score: str = "accuracy") -> Any:
        """A matplotlib figure of the variants' scores, and of the learning curves if there are any."""
        from semkb.plots.scores import plot_results

        return plot_results(self, score)

    def text(self, score: str = "accuracy") -> str:
        summary = self.summary(score)
        seconds = summary.filter(like="seconds_").sum(axis=1)
        shown = [name for name in summary if name in (*SCORES, "tests") and name not in ("precision", "recall")]
        table = summary[list(dict.fromkeys([score, "low", "high", "p", *shown]))]
        table = table.assign(seconds=seconds).rename_axis(None)
        formats = {"tests": "{:.1f}".format, "seconds": "{:.2f}".format}
        lines = [
            f"{self.n_folds}-fold cross-validation on {counted(self.n_rows, 'example')}; "
            f"majority baseline {self.baseline:.3f}.",
            *self.grouping.splitlines(),
            f"low to high is the 95% interval of {score}; p tests its difference from the first line.",
            "",
            table.to_string(float_format="{:.3f}".format, formatters=formats, na_rep=""),
        ]
        if len(effects := self.effects(score)):
            lines += ["", f"What each step adds to {score}: alone, last of all, and on average."]
            lines.append(
                effects.rename_axis(None).to_string(float_format="{:+.3f}".format, formatters={"p": "{:.3f}".format})
            )
        if len(self.curve):
            curve = self.curve.pivot_table(score, "variant", "rows", sort=False).rename_axis(index=None, columns=None)
            lines += ["", f"{score} by the number of training rows:", curve.to_string(float_format="{:.3f}".format)]
        return "\n".join([*lines, *(f"{name} failed on some folds: {why}" for name, why in self.failures.items())])

    def __str__(self) -> str:
        return self.text()
