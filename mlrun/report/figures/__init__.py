"""The figures. Each function returns `Plot`s, and none if the run has nothing for it to show."""
