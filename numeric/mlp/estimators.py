"""Drop-in replacements for scikit-learn's MLPClassifier and MLPRegressor."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

try:
    from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import column_or_1d

    from numeric.mlp.adapter import Estimator
except ImportError as error:
    raise ImportError('the estimators need scikit-learn 1.6 or later: pip install "derive-nn[sklearn]"') from error

from numeric import generated as catalog
from numeric.function import Kernel
from numeric.generated_vectors import log_softmax, softmax
from numeric.mlp.classes import LOGIT, REACH
from numeric.mlp.data import row_weights
from numeric.mlp.equations import SIGMOID, SOFTMAX


@dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(ClassifierMixin, Estimator):
    """A binary, multi-class or multi-label classifier. The fitted network is `mlp_`.

    The parameters are scikit-learn's, with `dropout`, `class_weight` and `backend` besides. `activation` is a catalog
    name or any formula. So is `loss`, in an output x and its label z, which is 0 or 1; under a loss of the margin x·z,
    as hinge is, −1 or 1. What an output says of its class is found from the loss.
    """

    loss: Any = "log_loss"
    class_weight: Any = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, None, partial=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """One epoch. The first call must list all the `classes`."""
        if classes is None and not hasattr(self, "mlp_"):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if self.class_weight == "balanced":
            raise ValueError("partial_fit sees too little to balance the classes; give class_weight as a dict")
        return self._fit(X, y, sample_weight, classes, partial=True)

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any, partial: bool) -> Self:
        X, y = self._examples(X, y, partial)
        targets = self._targets(y if y.ndim == 2 and y.shape[1] > 1 else column_or_1d(y, warn=True), classes)
        weights = row_weights(sample_weight, len(y)) * self._class_weights(targets)
        outputs = len(self.classes_) if self.multilabel_ or len(self.classes_) > 2 else 1
        exclusive, strata = outputs > 1 and not self.multilabel_, None if self.multilabel_ else targets
        loss = self.loss
        if isinstance(loss, str) and loss == "log_loss":
            loss = SOFTMAX if exclusive else SIGMOID
        mlp = self._network(X, outputs, loss)
        if not (function := mlp.equations.loss_function).class_link:
            raise ValueError(
                f"the loss {mlp.equations.loss} cannot tell classes apart: it must draw the output x up where z = 1, "
                f"and down where z = {function.negative_target}, to either side of a point within ±{REACH}"
            )
        return self._train(mlp, (X, targets, weights), partial, strata)

    def _targets(self, y: np.ndarray, classes: Any) -> np.ndarray:
        """Class numbers, or for several labels a row, `y` itself."""
        check_classification_targets(y)
        if y.ndim == 2 and not np.isin(y, (0, 1)).all():
            raise ValueError("a y with several columns must hold only 0 and 1, a column for each label")
        found = np.arange(y.shape[1]) if y.ndim == 2 else np.unique(y)
        if not hasattr(self, "mlp_"):
            self.classes_, self.multilabel_ = found if classes is None else np.unique(classes), y.ndim == 2
        if len(self.classes_) < 2:
            raise ValueError(f"a classifier needs two classes or more, and y has one class: {self.classes_}")
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes!r} is not the same as on the first call: {self.classes_}")
        if self.multilabel_ != (y.ndim == 2) or (self.multilabel_ and len(found) != len(self.classes_)):
            raise ValueError(f"a y of the shape {y.shape} does not fit the classes {self.classes_}")
        if not self.multilabel_ and len(unknown := np.setdiff1d(found, self.classes_)):
            raise ValueError(f"y has the classes {unknown}, which are not in {self.classes_}")
        return y if self.multilabel_ else np.searchsorted(self.classes_, y)

    def _class_weights(self, targets: np.ndarray) -> Any:
        if self.class_weight is None:
            return 1
        if self.multilabel_:
            return compute_sample_weight(self.class_weight, targets)
        return compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_[targets])[targets]

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted.forward(self._inputs(X), self._labels)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._fitted.forward(self._inputs(X), lambda z: self._probabilities(z, catalog.sigmoid, softmax))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return self._fitted.forward(self._inputs(X), lambda z: self._probabilities(z, catalog.log_sigmoid, log_softmax))

    def _logits(self, outputs: np.ndarray) -> np.ndarray:
        link = self.mlp_.equations.loss_function.class_link or LOGIT  # a file may hold a loss that `fit` refuses
        return link(outputs)

    def _labels(self, outputs: np.ndarray) -> np.ndarray:
        if not self.multilabel_:
            return self.classes_.take(outputs.argmax(1) if self.n_outputs_ > 1 else self._logits(outputs)[:, 0] > 0)
        if self.mlp_.equations.loss == SOFTMAX:  # y had one 1 in each row
            return (outputs.argmax(1, keepdims=True) == self.classes_).astype(int)
        return (self._logits(outputs) > 0).astype(int)

    def _probabilities(self, outputs: np.ndarray, of_one: Kernel, of_several: Kernel) -> np.ndarray:
        """By the sigmoid and the softmax, or by their logarithms."""
        if self.mlp_.equations.loss == SOFTMAX:
            return of_several(outputs)
        logits = self._logits(outputs)
        if self.multilabel_:
            return of_one(logits)
        if self.n_outputs_ == 1:
            return of_one(np.hstack([-logits, logits]))
        return of_several(catalog.log_sigmoid(logits))  # each class has its own probability, and they must sum to 1


@dataclass(eq=False, repr=False, kw_only=True)
class MLPRegressor(MultiOutputMixin, RegressorMixin, Estimator):
    """A regressor of one target or several. The fitted network is `mlp_`.

    The parameters are scikit-learn's, with `dropout` and `backend` besides. `activation` is a catalog name or any
    formula. So is `loss`, in the output x and the target z. `link` takes an output to its prediction: "log" or
    "exp(x)" where the loss has x for the logarithm of the mean.
    """

    loss: Any = "squared_error"
    link: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One epoch."""
        return self._fit(X, y, sample_weight, partial=True)

    def _fit(self, X: Any, y: Any, sample_weight: Any, partial: bool) -> Self:
        X, y = self._examples(X, y, partial, y_numeric=True)
        y = y.reshape(len(y), -1)
        mlp = self._network(X, y.shape[1], self.loss, self.link)
        return self._train(mlp, (X, y, row_weights(sample_weight, len(y))), partial)

    def predict(self, X: Any) -> np.ndarray:
        values = self._fitted.predict(self._inputs(X))
        return values if self.n_outputs_ > 1 else values[:, 0]
