"""Selects 5 of the 30 measurements of scikit-learn's breast cancer table from an ontology, without reading a row."""

from functools import partial

from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from semkb import FeatureRankSelector
from semkb.resources import shipped

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
ontology = shipped("ontologies") / "breast_cancer.ttl"
print(FeatureRankSelector(ontology, k=5).fit(X).ranking_.head(8)[["feature", "score", "reason"]].to_string())

selectors = {
    "the ontology": FeatureRankSelector(ontology, k=5),
    "the ontology and the rows": FeatureRankSelector(ontology, k=5, blend=True),
    "mutual information": SelectKBest(partial(mutual_info_classif, random_state=0), k=5),
    "all 30 measurements": "passthrough",
}
print("\nAccuracy of logistic regression with 20 and with 400 training rows, mean of 10 draws:")
for name, selector in selectors.items():
    model = make_pipeline(selector, StandardScaler(), LogisticRegression())
    draws = (StratifiedShuffleSplit(10, train_size=n_rows, random_state=0) for n_rows in (20, 400))
    print(f"  {name:<26}", *(f"{cross_val_score(model, X, y, cv=each).mean():.1%}" for each in draws))
