"""Measures drafts, probabilities, surprises, node vectors and a shop's questions. See the docs for each."""
