"""Each of our models as a user would write it with scikit-learn."""

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR

from benchmarks.timing import cpu_seconds
from consift.data.dataset import Dataset
from consift.data.splits import folds
from consift.models.base import Candidate
from consift.study.tasks import Setup


def _scaled(estimator: object) -> TransformedTargetRegressor:
    pipeline = make_pipeline(StandardScaler(), estimator)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler(), check_inverse=False)


PEER_FORESTS = {"bagging": RandomForestRegressor, "extra_trees": ExtraTreesRegressor}
PEER_LEARNERS = {
    "linear": LinearRegression(),
    "polynomial": make_pipeline(
        StandardScaler(), PolynomialFeatures(include_bias=False), LinearRegression()
    ),
    "svr": _scaled(SVR(kernel="linear")),
    "mlp": _scaled(MLPRegressor(random_state=0)),
    "pls": PLSRegression(),
}


def scikit_learn_seconds(dataset: Dataset, setup: Setup, candidate: Candidate) -> float:
    """The CPU time of fitting and predicting one candidate, with its arrays already made."""
    x, y = (
        dataset.x[:, dataset.columns_of(candidate.subset)].astype(np.float32),
        np.squeeze(dataset.y),
    )
    peer = PEER_FORESTS[setup.model.name]
    forest = peer(candidate.budget, max_features=setup.model.node_share, random_state=0)
    seconds = 0.0
    for train, held_out in folds(dataset, setup.split):
        arrays = x[train], y[train], x[held_out]
        seconds += cpu_seconds(lambda a=arrays: forest.fit(a[0], a[1]).predict(a[2]))[0]
    return seconds
