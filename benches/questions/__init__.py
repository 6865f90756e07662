"""Measures drafts, probabilities, surprises and node vectors. See docs/questions.md."""
