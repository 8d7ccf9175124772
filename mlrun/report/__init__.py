"""Tables, statistics, figures and the HTML page, from an experiment's result files alone."""
