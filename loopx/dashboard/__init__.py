"""The workspace as a web page, on which a person can also decide."""
