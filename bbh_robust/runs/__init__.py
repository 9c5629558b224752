"""A run on disk. It stands alone, so it can be copied, compared and graded again elsewhere."""
