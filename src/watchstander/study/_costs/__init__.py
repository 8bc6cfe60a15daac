"""The tokens and dollars that an episode is expected to use."""
