"""Readable classifiers from ontologies and knowledge graphs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semkb.cluster.jobs import predict_to_parquet, transform_to_parquet
    from semkb.errors import ClusterError, EndpointError, InputError, SemkbError, SemkbWarning, SolverError, StoreError
    from semkb.estimators.classifier import SemanticClassifier
    from semkb.estimators.knowledge_base import KnowledgeBase
    from semkb.estimators.loading import load_model
    from semkb.evaluation.report.page import write_report
    from semkb.evaluation.run import evaluate
    from semkb.features.mining.miner import FeatureMiner
    from semkb.features.queries.transformer import SPARQLFeatures
    from semkb.graph.remote.endpoint import Endpoint, combine
    from semkb.learners.easvm import EASVMClassifier
    from semkb.learners.kbann import KBANNClassifier
    from semkb.learners.ksvm import KSVMClassifier
    from semkb.learners.rule_list import RuleListClassifier
    from semkb.learners.scorecard import ScorecardClassifier
    from semkb.learners.tree import KnowledgeTreeClassifier
    from semkb.linking.linker import EntityLinker
    from semkb.models.explaining.explanation import Explanation
    from semkb.plugins.functions import register_model
    from semkb.rules.reading import parse_rules, read_rules
    from semkb.rules.rule_set import RuleSet
    from semkb.sampling.sampler import KnowledgeSampler
    from semkb.selection.relations import Relation, store_relations
    from semkb.selection.selector import FeatureRankSelector
    from semkb.tables import read_table

# Names are imported on first use, so that `semkb --help` does not wait for pandas and scikit-learn.
_HOMES = {
    "ClusterError": "errors",
    "predict_to_parquet": "cluster.jobs",
    "transform_to_parquet": "cluster.jobs",
    "Endpoint": "graph.remote.endpoint",
    "EndpointError": "errors",
    "EntityLinker": "linking.linker",
    "Explanation": "models.explaining.explanation",
    "FeatureMiner": "features.mining.miner",
    "InputError": "errors",
    "EASVMClassifier": "learners.easvm",
    "KBANNClassifier": "learners.kbann",
    "KSVMClassifier": "learners.ksvm",
    "SolverError": "errors",
    "FeatureRankSelector": "selection.selector",
    "KnowledgeSampler": "sampling.sampler",
    "KnowledgeBase": "estimators.knowledge_base",
    "KnowledgeTreeClassifier": "learners.tree",
    "Relation": "selection.relations",
    "store_relations": "selection.relations",
    "RuleListClassifier": "learners.rule_list",
    "RuleSet": "rules.rule_set",
    "SPARQLFeatures": "features.queries.transformer",
    "ScorecardClassifier": "learners.scorecard",
    "SemanticClassifier": "estimators.classifier",
    "SemkbError": "errors",
    "SemkbWarning": "errors",
    "StoreError": "errors",
    "evaluate": "evaluation.run",
    "combine": "graph.remote.endpoint",
    "write_report": "evaluation.report.page",
    "load_model": "estimators.loading",
    "parse_rules": "rules.reading",
    "read_rules": "rules.reading",
    "read_table": "tables",
    "register_model": "plugins.functions",
}

__all__ = [
    "ClusterError",
    "EASVMClassifier",
    "Endpoint",
    "EndpointError",
    "EntityLinker",
    "Explanation",
    "FeatureMiner",
    "FeatureRankSelector",
    "InputError",
    "KBANNClassifier",
    "KSVMClassifier",
    "KnowledgeBase",
    "KnowledgeSampler",
    "KnowledgeTreeClassifier",
    "Relation",
    "RuleListClassifier",
    "RuleSet",
    "SPARQLFeatures",
    "ScorecardClassifier",
    "SemanticClassifier",
    "SemkbError",
    "SemkbWarning",
    "SolverError",
    "StoreError",
    "combine",
    "evaluate",
    "load_model",
    "parse_rules",
    "predict_to_parquet",
    "read_rules",
    "read_table",
    "register_model",
    "store_relations",
    "transform_to_parquet",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("semkb")
    if name not in _HOMES:
        raise AttributeError(f"module 'semkb' has no attribute {name!r}")
    return getattr(import_module(f"semkb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
