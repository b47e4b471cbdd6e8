"""The pages of a design's resources: lists and details, all derived from its model."""
