"""The kinds of feature, the search for good ones, and what they must not see."""
