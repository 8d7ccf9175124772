"""LLSF, DLCL, Schirn, PML-MA and PARTICLE, written straight from their formulas, as oracles and as baselines.

Matrices that no round changes are computed once.
"""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

from tests.methods.printed_partial import lap, soft, squared, with_constant

EPS = 2.0**-52


def divided(A, B):
    return np.divide(A, B, out=np.zeros(np.broadcast(A, B).shape), where=B != 0)


def cosines(Y):
    lengths = np.linalg.norm(Y, axis=0)
    return divided(Y.T @ Y, np.outer(lengths, lengths))


def ridge(X, Y, penalty):
    return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ Y)


def llsf(X, Y, alpha=2.0**-5, beta=2.0**-3, gamma=0.1, max_iter=100, tol=1e-4):
    """W, and the measure of progress per round."""
    A, B, R = X.T @ X, X.T @ Y, 1 - cosines(Y + EPS)
    W = W_old = np.linalg.solve(A + gamma * np.eye(len(A)), B)
    a = a_old = 1.0
    lip, history = np.sqrt(2 * np.linalg.norm(A, 2) ** 2 + 2 * np.linalg.norm(alpha * R, 2) ** 2), [0.0]
    for _ in range(max_iter):
        W_ahead, W_old = W + (a_old - 1) / a * (W - W_old), W
        W = soft(W_ahead - (A @ W_ahead - B + alpha * W_ahead @ R) / lip, beta / lip)
        a_old, a = a, (1 + np.sqrt(1 + 4 * a**2)) / 2
        history.append(squared(X @ W - Y) + alpha * np.trace(R @ W.T @ W) + beta * np.count_nonzero(W))
        if history[-1] <= 0 or abs(history[-1] - history[-2]) <= tol:
            break
    return W, history[1:]


def dlcl(X, Y, r, seed, lambda1=100.0, lambda2=1e4, lambda3=1.0, lambda4=0.1, alpha=0.5, max_iter=40, constant=False):
    """W and the new labels."""
    random, q, X1 = np.random.RandomState(seed), Y.shape[1], with_constant(X) if constant else X
    new, V = random.random_sample((len(X), r)), random.random_sample((q + r, X.shape[1]))
    P, R, A = np.eye(q + r, q), np.full((q + r, q + r), alpha), X1.T @ X1
    R[:q, :q] = 1
    W = W_old = ridge(X1, np.hstack([Y, new]), 1.0)
    a = a_old = 1.0
    norm_A = np.linalg.norm(A, 2)
    for _ in range(max_iter):
        full = np.hstack([Y, new])
        L = lap(cosines(full) * R)
        lip = np.sqrt(2 * norm_A**2 + 2 * np.linalg.norm(lambda3 * L, 2) ** 2)
        W_ahead, W_old = W + (a_old - 1) / a * (W - W_old), W
        W = soft(W_ahead - (A @ W_ahead - X1.T @ full + lambda3 * W_ahead @ L) / lip, lambda4 / lip)
        a_old, a = a, (1 + np.sqrt(1 + 4 * a**2)) / 2
        U = (lambda1 * X @ V.T + lambda2 * Y @ P.T) @ np.linalg.inv(lambda1 * V @ V.T + lambda2 * P @ P.T)
        U = unit(np.maximum(U, 0).T).T
        V = np.linalg.solve(U.T @ U, U.T @ X)
        scores = X1 @ W
        UP, XWP = U @ P, scores @ P
        beta = min(np.arange(1, 20) / 20, key=lambda beta: abs(Y - beta * UP - (1 - beta) * XWP).sum())
        new = (beta * U + (1 - beta) * scores)[:, q:]
    return W, new


def schirn(X, Y, alpha=0.5, beta=0.04, lambda0=0.1, max_iter=100):
    """W and N."""
    A, Y, mu = X.T @ X, Y.astype(float), 1e-4
    C = multiplier = np.ones(Y.shape)
    for _ in range(max_iter):
        W = np.linalg.solve(mu * A + 2 * lambda0 * np.eye(len(A)), X.T @ (mu * C - multiplier))
        N, XW = Y * ((1 + alpha) / 2 < Y - C), X @ W
        G = (2 * (Y - N) + multiplier + mu * XW) / (2 + mu)
        left, _, right = np.linalg.svd(G, full_matrices=False)
        C = G + 2 * beta / (2 + mu) * left @ right
        multiplier = multiplier + mu * (XW - C)
        mu = min(1.1 * mu, 10)
    return W, N


def pml_ma(X, Y, X_test, m, lambda0=10.0, alpha=0.1, beta=0.1, gamma=1.0, max_iter=50):
    """The test scores, R and the objective per round, with the first m rows as anchors."""
    (n, q), Y, D = Y.shape, Y.astype(float), euclidean_distances(X, squared=True)
    order = np.argsort(D.round(9) + np.diag(np.full(n, np.inf)), axis=1, kind="stable")[:, :5]
    near, A, I = np.take_along_axis(D, order, axis=1), np.eye(n), np.eye(n)
    np.put_along_axis(A, order, np.exp(-near / (2 * near[:, 0].mean() ** 2)), axis=1)
    S, degrees, width = (A + A.T) / 2, np.diag(A.sum(axis=1)), 2 * D[:, :m].mean()
    raw, raw_test = np.exp(-D[:, :m] / width), np.exp(-euclidean_distances(X_test, X[:m], squared=True) / width)
    K, K_test = (with_constant(each - raw.mean(axis=0)) for each in (raw, raw_test))
    smooth, stiff = I + alpha * S, 2 * I + alpha * degrees
    solve = np.linalg.solve(K.T @ (I + alpha * degrees) @ K + gamma * np.eye(m + 1), K.T @ smooth)
    R, E = Y, []
    for _ in range(max_iter):
        W, V = solve @ R, divided(K.T @ R, R.sum(axis=0))
        left, _, right = np.linalg.svd(R.T @ Y)
        Z, Q = K @ W, left @ right
        G = 2 * (stiff @ R - smooth @ Z - 2 * Y @ Q + beta * (R @ V.T - np.diag(R.sum(axis=1)) @ K) @ V)
        lip = 2 * np.linalg.norm(2 * np.eye(q) + beta * V.T @ V) + alpha * degrees.max()
        left, singular, right = np.linalg.svd(R - G / lip, full_matrices=False)
        R = (R * (left * soft(singular, lambda0 / lip) @ right) - Y * np.maximum(R - Y, 0)) / (R + EPS)
        E.append(
            squared(Z - R)
            + squared(Y - R @ Q.T)
            + lambda0 * np.linalg.norm(R, axis=0).sum()
            + alpha * np.trace(Z.T @ degrees @ Z + R.T @ degrees @ R - 2 * Z.T @ S @ R)
            + beta * squared(np.diag(R.sum(axis=1)) @ K - R @ V.T)
            + gamma * squared(W)
        )
        if len(E) >= 3 and (E[-3] - E[-2]) / E[-3] < 1e-4:
            break
    return K_test @ W, R, E


def unit(A):
    return divided(A - A.min(axis=1, keepdims=True), np.ptp(A, axis=1, keepdims=True))


def credible_labels(X, Y, k=10, tau=0.9):
    n, C, D = len(Y), np.zeros(Y.shape, bool), cdist(X, X)
    size, copies = int(n / 10 + 0.5), (D == 0) & X.any(axis=1) | np.eye(n, dtype=bool)  # no weights rebuild a 0 row
    for block in range(10):
        inside = np.arange(n)[block * size : (block + 1) * size if block < 9 else n]
        outside = np.setdiff1d(np.arange(n), inside)
        H = np.eye(len(outside))[copies[np.ix_(outside, outside)].argmax(axis=1)]
        F = given = Y[outside].astype(float)
        for _ in range(1000):
            before, F = F, given * (0.95 * H @ F + 0.05 * given)
            F = divided(F, F.sum(axis=1, keepdims=True))
            if np.linalg.norm(F - before, 2) < 1e-5:
                break
        F = unit(divided(F * given.sum(axis=0), F.sum(axis=0)))
        for i in inside:
            near = np.argsort((D[i, outside] ** 2).round(9), kind="stable")[:k]
            distances = D[i, outside[near]]
            t = unit((1 - divided(distances, distances.sum()))[None] @ F[near])[0] >= tau
            C[i] = t & Y[i] if (t & Y[i]).any() else t
    return C


def particle(X, Y, X_test, rule, k=10, tau=0.9, C=1.0):
    """The test scores, the test predictions and the credible labels."""
    (n, q), Y = Y.shape, Y > 0
    credible, asked = credible_labels(X, Y, k, tau), X_test if rule == "vls" else np.vstack([X_test, X])
    wins = np.zeros((len(asked), q + 1))
    for j in range(q):
        for l in range(j + 1, q + 1 if rule == "vls" else q):
            first = credible[:, j] & ~Y[:, l] if l < q else credible[:, j]
            second = ~first & ~Y[:, j] & (credible[:, l] if l < q else True)
            winner, weight = np.full(len(asked), j), 0.0
            if first.any() and second.any():
                rows, labels = np.vstack([X[first], X[second]]), np.repeat([j, l], [first.sum(), second.sum()])
                svm = SVC(kernel="linear", C=C).fit(rows, labels)
                winner, weight = svm.predict(asked), svm.score(rows, labels)
            wins[np.arange(len(asked)), winner] += weight if rule == "vls" else 1
    if rule == "vls":
        z = np.ceil(wins.round(9))
        return unit(z[:, :q]), z[:, :q] > z[:, q:], credible
    odds, tested = np.empty((len(X_test), q)), len(X_test)
    for j, v in enumerate(wins.T[:q].astype(int)):
        prior = (1 + Y[:, j].sum()) / (2 + n)
        p1, p0 = ((1 + np.bincount(v[tested:][b], minlength=q)) / (q + b.sum()) for b in (Y[:, j], ~Y[:, j]))
        odds[:, j] = prior * p1[v[:tested]] / ((1 - prior) * p0[v[:tested]])
    return unit(odds), unit(odds) > 0.5, credible
