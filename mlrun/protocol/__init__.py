"""The experimental protocol: folds, scaling, and the damage done to training labels."""
