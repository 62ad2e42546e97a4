"""The peers of the default job: five models on all features, the last three tuned by group.

Each takes standardised targets without blanks, or class indicators, and returns predictions.
"""

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.preprocessing import StandardScaler


def extra_trees(x, y, groups, new, classes):
    return ExtraTreesRegressor(100, random_state=0).fit(x, np.squeeze(y)).predict(new)


def catboost(x, y, groups, new, classes):
    """Half its usual trees and a quarter of its borders, with its own choice of learning rate."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    settings = {"iterations": 500, "border_count": 64, "thread_count": 1}
    settings |= {"verbose": False, "allow_writing_files": False}
    if classes:
        return CatBoostClassifier(**settings).fit(x, y.argmax(axis=1)).predict_proba(new)
    if y.shape[1] > 1:
        settings |= {"loss_function": "MultiRMSE", "learning_rate": 0.06}
    return CatBoostRegressor(**settings).fit(x, np.squeeze(y)).predict(new)


def ridge(x, y, groups, new, classes):
    if not classes:
        return _tuned(Ridge(), {"alpha": np.logspace(-5, 4, 19)}, x, y, groups, new)
    scaler, grid = StandardScaler().fit(x), {"C": np.logspace(-2, 2, 9)}
    search = GridSearchCV(
        LogisticRegression(max_iter=500), grid, scoring="neg_log_loss", cv=_folds(groups)
    )
    search.fit(scaler.transform(x), y.argmax(axis=1), groups=groups)
    return search.predict_proba(scaler.transform(new))


def pls(x, y, groups, new, classes):
    most = min(x.shape[1], len(x) // 2, np.linalg.matrix_rank(x - x.mean(axis=0)))
    sizes = [size for size in (1, 2, 3, 4, 6, 8, 11, 15, 20, 28) if size <= most]
    return _tuned(PLSRegression(scale=False), {"n_components": sizes}, x, y, groups, new)


def kernel_ridge(x, y, groups, new, classes):
    grid = {"alpha": np.logspace(-5, 1, 5), "gamma": np.logspace(-2.5, 0.5, 4) / x.shape[1]}
    return _tuned(KernelRidge(kernel="rbf"), grid, x, y, groups, new)


def _folds(groups):
    return GroupKFold(min(4, len(set(groups))), shuffle=True, random_state=0)


def _tuned(model, grid, x, y, groups, new):
    scaler, mean = StandardScaler().fit(x), y.mean(axis=0)
    search = GridSearchCV(model, grid, scoring="neg_mean_squared_error", cv=_folds(groups))
    search.fit(scaler.transform(x), y - mean, groups=groups)
    return search.predict(scaler.transform(new)).reshape(len(new), -1) + mean


PEERS = {
    "Extra trees": extra_trees,
    "CatBoost": catboost,
    "Ridge": ridge,
    "PLS": pls,
    "Kernel ridge": kernel_ridge,
}


def predict(peer, dataset, train, test):
    """Fill blank features with medians, and fit targets with the same blanks together."""
    x = np.where(np.isnan(dataset.x), np.nan_to_num(np.nanmedian(dataset.x[train], 0)), dataset.x)
    y, classes = dataset.y, bool(dataset.classes)
    centre, spread = (0, 1) if classes else (np.nanmean(y[train], 0), np.nanstd(y[train], 0))
    y, predicted = (y - centre) / spread, np.empty((len(test), y.shape[1]))
    patterns, pattern_of = np.unique(~np.isnan(y[train]), axis=1, return_inverse=True)
    for at, known in enumerate(patterns.T):
        rows, outputs = train[known], pattern_of.ravel() == at
        found = peer(x[rows], y[rows][:, outputs], dataset.groups[rows], x[test], classes)
        predicted[:, outputs] = found.reshape(len(test), -1)
    return predicted.clip(0, 1) if classes else predicted * spread + centre
