"""The pages of a design's resources: lists, details and forms, all derived from its model."""
