"""The command line. Heavy libraries are imported only once the input is known to be good."""
