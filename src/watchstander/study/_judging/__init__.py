"""A model's answers to a rubric, for each episode of a run."""
