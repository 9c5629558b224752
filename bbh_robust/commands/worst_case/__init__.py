"""The `worst_case` test type: searches each case for the edits that make an arm wrong."""
