"""The learners by the names that `SemanticClassifier`, the command line and model files use."""

from semkb.learners.base import ReadableClassifier
from semkb.learners.rule_list import RuleListClassifier
from semkb.learners.scorecard import ScorecardClassifier
from semkb.learners.tree import KnowledgeTreeClassifier


class AutoClassifier(ReadableClassifier):
    """Whichever of a scorecard, a tree and a rule list predicts held-out training rows best."""

    _growers = (
        *KnowledgeTreeClassifier._growers,
        *RuleListClassifier._growers,
        *ScorecardClassifier._growers,
    )


LEARNERS: dict[str, type[ReadableClassifier]] = {
    "auto": AutoClassifier,
    "tree": KnowledgeTreeClassifier,
    "rules": RuleListClassifier,
    "scorecard": ScorecardClassifier,
}
