"""The whole flow behind two facades: `KnowledgeBase` and `SemanticClassifier`."""
