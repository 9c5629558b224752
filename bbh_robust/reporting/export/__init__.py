"""Tables and figures for a paper. `tables` and `charts` choose what is shown; `latex` and `drawing` set it."""
