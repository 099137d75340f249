"""Readable classifiers from ontologies and knowledge graphs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names are imported on first use, so that `semkb --help` does not wait for pandas and scikit-learn.
_NAMES_BY_MODULE = {
    "cluster.jobs": "predict_to_parquet transform_to_parquet",
    "errors": "ClusterError EndpointError InputError SemkbError SemkbWarning SolverError StoreError TimeLimitError",
    "estimators.classifier": "SemanticClassifier load_model",
    "estimators.knowledge_base": "KnowledgeBase",
    "evaluation.report.page": "write_report",
    "evaluation.run": "evaluate",
    "features.mining.miner": "FeatureMiner",
    "features.queries.transformer": "SPARQLFeatures",
    "graph.remote.endpoint": "Endpoint combine",
    "learners.easvm": "EASVMClassifier",
    "learners.kbann": "KBANNClassifier",
    "learners.ksvm": "KSVMClassifier",
    "learners.rule_list": "RuleListClassifier",
    "learners.scorecard": "ScorecardClassifier",
    "learners.tree": "KnowledgeTreeClassifier",
    "linking.linker": "EntityLinker",
    "models.explaining.explanation": "Explanation",
    "plugins.functions": "register_model",
    "rules.reading": "parse_rules read_rules",
    "rules.rule_set": "RuleSet",
    "sampling.sampler": "KnowledgeSampler",
    "selection.relations": "Relation store_relations",
    "selection.selector": "FeatureRankSelector",
    "store.time_limits": "time_limit",
    "tables": "read_table",
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if TYPE_CHECKING:  # `as` tells a type checker that the name is public
    from semkb.cluster.jobs import predict_to_parquet as predict_to_parquet
    from semkb.cluster.jobs import transform_to_parquet as transform_to_parquet
    from semkb.errors import ClusterError as ClusterError
    from semkb.errors import EndpointError as EndpointError
    from semkb.errors import InputError as InputError
    from semkb.errors import SemkbError as SemkbError
    from semkb.errors import SemkbWarning as SemkbWarning
    from semkb.errors import SolverError as SolverError
    from semkb.errors import StoreError as StoreError
    from semkb.errors import TimeLimitError as TimeLimitError
    from semkb.estimators.classifier import SemanticClassifier as SemanticClassifier
    from semkb.estimators.classifier import load_model as load_model
    from semkb.estimators.knowledge_base import KnowledgeBase as KnowledgeBase
    from semkb.evaluation.report.page import write_report as write_report
    from semkb.evaluation.run import evaluate as evaluate
    from semkb.features.mining.miner import FeatureMiner as FeatureMiner
    from semkb.features.queries.transformer import SPARQLFeatures as SPARQLFeatures
    from semkb.graph.remote.endpoint import Endpoint as Endpoint
    from semkb.graph.remote.endpoint import combine as combine
    from semkb.learners.easvm import EASVMClassifier as EASVMClassifier
    from semkb.learners.kbann import KBANNClassifier as KBANNClassifier
    from semkb.learners.ksvm import KSVMClassifier as KSVMClassifier
    from semkb.learners.rule_list import RuleListClassifier as RuleListClassifier
    from semkb.learners.scorecard import ScorecardClassifier as ScorecardClassifier
    from semkb.learners.tree import KnowledgeTreeClassifier as KnowledgeTreeClassifier
    from semkb.linking.linker import EntityLinker as EntityLinker
    from semkb.models.explaining.explanation import Explanation as Explanation
    from semkb.plugins.functions import register_model as register_model
    from semkb.rules.reading import parse_rules as parse_rules
    from semkb.rules.reading import read_rules as read_rules
    from semkb.rules.rule_set import RuleSet as RuleSet
    from semkb.sampling.sampler import KnowledgeSampler as KnowledgeSampler
    from semkb.selection.relations import Relation as Relation
    from semkb.selection.relations import store_relations as store_relations
    from semkb.selection.selector import FeatureRankSelector as FeatureRankSelector
    from semkb.store.time_limits import time_limit as time_limit
    from semkb.tables import read_table as read_table
else:
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("semkb")
    if name not in _HOMES:
        raise AttributeError(f"module 'semkb' has no attribute {name!r}")
    return getattr(import_module(f"semkb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
