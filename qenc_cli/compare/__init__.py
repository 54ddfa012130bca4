"""`qenc compare`: the study that answers which encoding suits a file."""
