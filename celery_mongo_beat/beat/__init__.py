"""The beat: claim, publish, advance."""
