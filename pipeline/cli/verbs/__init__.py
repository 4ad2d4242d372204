"""One module per verb, with `configure(parser)` and `run(arguments, context)`, imported only when it is used."""
