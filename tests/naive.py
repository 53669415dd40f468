"""Slow, obvious twins of the kernels, written from the equations."""

import math
from collections import defaultdict

import numpy as np


def loss(settings, predicted, target):
    error = predicted - target
    return {
        "squared": error**2 / 2,
        "absolute": abs(error),
        "epsilon": max(0, abs(error) - settings.epsilon),
        "huber": error**2 / 2 if abs(error) <= settings.delta else settings.delta * (abs(error) - settings.delta / 2),
        "quantile": max(-settings.quantile * error, (1 - settings.quantile) * error),
    }[settings.loss]


def order_score(kind, user, item, lags):
    """Equations 1 and 2."""
    if kind == "multiplicative":
        return np.prod([user, item, *lags], axis=0).sum()
    return user @ item + sum(user @ lag for lag in lags)


def numeric_gradient(function, vector, step=1e-6):
    gradient = np.zeros(len(vector))
    for at in range(len(vector)):
        value = vector[at]
        vector[at] = value + step
        above = function()
        vector[at] = value - step
        gradient[at] = (above - function()) / (2 * step)
        vector[at] = value
    return gradient


def order_sgd(settings, rows, state):
    """Algorithm 1 in time order, with every gradient by finite differences of the penalised loss."""
    size, neutral = settings.factors, float(settings.kind == "multiplicative")
    users, items = (state[f"{side}_factors"][:, :size].astype(float) for side in ("user", "item"))
    lags = (
        state["lag_factors"]
        .reshape(len(items), settings.lags, state["item_factors"].shape[1])[..., :size]
        .astype(float)
    )
    user_bias, item_bias = (state[f"{side}_bias"][:, None].astype(float) for side in ("user", "item"))
    t = t0 = settings.t0 or len(rows)
    for _ in range(settings.epochs):
        before = defaultdict(list)
        for user, item, rating in rows:
            used = [lags[earlier, lag] for lag, earlier in enumerate(before[user][: settings.lags])]
            parts = users[user], items[item], used, user_bias[user], item_bias[item]

            def objective(parts=parts, target=rating - state["standardization"][0]):
                user, item, used, user_bias, item_bias = parts
                penalty = settings.user_regularization * user @ user + settings.item_regularization * item @ item
                penalty += sum(
                    settings.lag_regularization[at] * ((lag - neutral) ** 2).sum() for at, lag in enumerate(used)
                )
                return (
                    loss(settings, order_score(settings.kind, user, item, used) + user_bias[0] + item_bias[0], target)
                    + penalty / 2
                )

            shares = [(users[user], 1), (items[item], 1), *((lag, settings.lag_rate) for lag in used)]
            shares += [(bias, settings.bias_rate * settings.biases) for bias in parts[3:]]
            rate = settings.learning_rate * (math.sqrt(t0 / t) if settings.schedule == "paper" else 1)
            for vector, step in [
                (vector, rate * share * numeric_gradient(objective, vector)) for vector, share in shares
            ]:
                vector -= step
            before[user].insert(0, item)
            t += 1
    return users, items, lags, user_bias[:, 0], item_bias[:, 0]


def damped_means(rows, damping, sweeps):
    mean, users, items = np.mean([row[2] for row in rows]), defaultdict(float), defaultdict(float)
    for _ in range(sweeps):
        for own, at, other in ((items, 1, users), (users, 0, items)):
            for key in {row[at] for row in rows}:
                residuals = [row[2] - mean - other[row[1 - at]] for row in rows if row[at] == key]
                own[key] = sum(residuals) / (len(residuals) + damping)
    return mean, users, items


def latest_ratings(rows):
    """user: item: (rating, days), from rows in time order."""
    rated = defaultdict(dict)
    for user, item, rating, seconds in rows:
        rated[user][item] = rating, seconds / 86_400
    return dict(rated)


def similarity(kind, rated, target, other, shrinkage=0):
    """Equations 1 to 3."""
    both = [own for own in rated.values() if target in own and other in own]
    if not both:
        return 0.0
    if kind == "conditional":
        value = len(both) / sum(other in own for own in rated.values())
    else:
        means = [np.mean([rating for rating, _ in own.values()]) * (kind == "pearson") for own in both]
        a, b = (np.array([own[item][0] for own in both]) - means for item in (target, other))
        whole = ([own[item][0] for own in rated.values() if item in own] for item in (target, other))
        norms = math.prod(map(np.linalg.norm, (a, b) if kind == "pearson" else whole))
        value = a @ b / norms if norms > 1e-9 else 0.0
    return value * len(both) / (len(both) + shrinkage)


def time_weight(age, half_life, decay="paper", floor=0.0):
    ratio = age / half_life
    shapes = {
        "paper": math.exp(-ratio),
        "exponential": 0.5**ratio,
        "logistic": 1 / (1 + math.exp(min(700, 4 * (ratio - 1)))),
    }
    return floor + (1 - floor) * shapes[decay]


def neighbor_prediction(similar, own, neighbors, half_life=math.inf, **shape):
    """Equation 5, from the target's similarities and the user's ratings. None with no neighbours."""
    nearest = sorted((item for item in own if similar.get(item, 0) > 1e-6), key=lambda item: -similar[item])[:neighbors]
    if not nearest:
        return None
    newest = max(own[item][1] for item in nearest)
    weights = [similar[item] * time_weight(newest - own[item][1], half_life, **shape) for item in nearest]
    return np.average([own[item][0] for item in nearest], weights=weights)


def half_life_errors(similarities, rows, search, neighbors, half_life):
    """The absolute error on each of one user's rows that has neighbours."""
    errors = {}
    for user, item, rating, seconds in rows:
        others = [row for row in rows if search == "leave-one-out" or row[3] < seconds]
        predicted = neighbor_prediction(similarities[item], latest_ratings(others).get(user, {}), neighbors, half_life)
        errors[item] = 0 if predicted is None else abs(predicted - rating)
    return errors


def gaussian_process(loadings, days, targets, prior_mean, prior_covariance, dynamics, noise):
    """One user's ratings as one joint Gaussian: one-step errors and variances, the lasting state, and the offsets."""
    apart, steps = (np.abs(np.subtract.outer(each, each)) for each in (days, np.arange(len(days))))
    offsets = sum(
        variance * np.exp(-apart * per_day - steps * per_rating) for variance, per_day, per_rating in dynamics
    )
    covariance = loadings @ prior_covariance @ loadings.T + offsets + np.diag(noise)
    residuals, root = targets - loadings @ prior_mean, np.linalg.cholesky(covariance)
    weights = np.linalg.solve(covariance, residuals)
    lasting = prior_mean + prior_covariance @ loadings.T @ weights
    return np.linalg.solve(root, residuals) * np.diag(root), np.diag(root) ** 2, lasting, offsets @ weights


def timesvd_score(terms, user, item, day, period, deviation, rated):
    """Koren's equation, with the sum over the user's items written out."""
    implicit = terms["item_implicit"][rated].sum(axis=0) / math.sqrt(len(rated))
    taste = terms["user_factors"][user] + deviation * terms["user_factor_slopes"][user] + terms["day_factors"][day]
    user_bias = terms["user_bias"][user] + deviation * terms["user_bias_slope"][user] + terms["day_bias"][day]
    return (
        user_bias
        + terms["item_bias"][item]
        + terms["item_bin_bias"][item, period]
        + terms["item_factors"][item] @ (taste + implicit)
    )
