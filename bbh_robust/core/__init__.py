"""What every stage shares: records, errors, files, progress and plug-ins."""
