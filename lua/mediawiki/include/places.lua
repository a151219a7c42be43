-- Scores are seconds.
return require('include/eight').places(1000)
