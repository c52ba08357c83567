"""The Verify stage: checks a candidate against the requirements and the unedited article."""
