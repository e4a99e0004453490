"""Measurements of this scheduler beside others. Not shipped."""
