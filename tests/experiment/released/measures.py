def spread(Y, scores):
    return scores.std()
