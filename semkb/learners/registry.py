"""The learners by the names that `SemanticClassifier`, the command line and model files use."""

from semkb.learners.base import Learner
from semkb.learners.easvm import EASVMClassifier
from semkb.learners.kbann import KBANNClassifier
from semkb.learners.ksvm import KSVMClassifier
from semkb.learners.readable import ReadableClassifier
from semkb.learners.rule_list import RuleListClassifier
from semkb.learners.scorecard import ScorecardClassifier
from semkb.learners.tree import KnowledgeTreeClassifier


class AutoClassifier(ReadableClassifier):
    """A scorecard, or a tree or rule list if it predicts held-out training rows clearly better."""

    short_name = "auto"
    _growers = (*ScorecardClassifier._growers, *KnowledgeTreeClassifier._growers, *RuleListClassifier._growers)


_READABLE = (AutoClassifier, KnowledgeTreeClassifier, RuleListClassifier, ScorecardClassifier)
LEARNERS: dict[str, type[Learner]] = {
    kind.short_name: kind for kind in (*_READABLE, KBANNClassifier, KSVMClassifier, EASVMClassifier)
}
