-- Scores are milliseconds.
return require('include/eight').places(1)
