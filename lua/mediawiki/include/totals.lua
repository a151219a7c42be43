return require('include/no_totals')
