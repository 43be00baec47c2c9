"""What each family of cases computes, and the check of a peer's output against it."""
