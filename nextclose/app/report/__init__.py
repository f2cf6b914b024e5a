"""Pictures and pages that the commands write to files."""
